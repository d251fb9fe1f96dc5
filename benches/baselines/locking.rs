//! Designs 6 to 8: Redis decides who may write, and PostgreSQL commits each order.

use std::sync::{LazyLock, atomic::Ordering::Relaxed};

use anyhow::Context;
use redis::{AsyncCommands, Script, aio::ConnectionManager};
use tokio::sync::Mutex;

use super::{LIMIT, Order, RAN_OUT, RETRIES, Stores, Verdict, sql};

pub const STOCK: &str = "stock";

impl Order {
    fn field(&self) -> String {
        format!("{}:{}", self.buyer, self.key)
    }
}

/// Taking the database connection first keeps all but a few from spinning on the lock.
pub async fn lock(stores: &Stores, order: &Order) -> Verdict {
    static UNLOCK: LazyLock<Script> = LazyLock::new(|| {
        Script::new("if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end")
    });
    let (database, mut redis) = (stores.pool.get().await?, stores.redis()?);
    let mut acquire = redis::cmd("SET");
    acquire.arg("lock").arg(order.id.as_bytes()).arg("NX").arg("PX").arg(1000);
    while acquire.query_async::<Option<String>>(&mut redis).await?.is_none() {
        RETRIES.fetch_add(1, Relaxed);
        tokio::time::sleep(std::time::Duration::from_millis(1)).await;
    }
    let verdict = sql::unlocked(&database, order).await;
    let () = UNLOCK.key("lock").arg(order.id.as_bytes()).invoke_async(&mut redis).await?;
    verdict
}

/// `WATCH` needs a connection to itself. One for each worker wastes the fewest attempts.
#[derive(Default)]
pub struct Watchers(Option<Mutex<ConnectionManager>>);

impl Watchers {
    pub fn new(connection: ConnectionManager) -> Self {
        Self(Some(Mutex::new(connection)))
    }
}

pub async fn watch(stores: &Stores, order: &Order) -> Verdict {
    let quantity = order.lines[0].quantity;
    let mut redis = stores.watchers.0.as_ref().context("no Redis")?.lock().await;
    loop {
        let (stock, replay, used): (Option<i64>, Option<String>, Option<i64>) = redis::pipe()
            .cmd("WATCH")
            .arg(STOCK)
            .ignore()
            .get(STOCK)
            .hget("keys", order.field())
            .hget("usage", &order.buyer)
            .query_async(&mut *redis)
            .await?;
        if replay.is_some() || stock < Some(quantity) || used.unwrap_or(0) + quantity > LIMIT {
            return Ok(replay.map(|id| id.parse()).transpose()?);
        }
        let taken: Option<()> = redis::pipe()
            .atomic()
            .decr(STOCK, quantity)
            .ignore()
            .hset("keys", order.field(), order.id.to_string())
            .ignore()
            .hincr("usage", &order.buyer, quantity)
            .ignore()
            .query_async(&mut *redis)
            .await?;
        if taken.is_some() {
            drop(redis);
            return sql::insert(&stores.pool.get().await?, order).await;
        }
        RETRIES.fetch_add(1, Relaxed);
    }
}

/// Takes first, in one round trip, and gives back what it should not have taken.
pub async fn decrement(stores: &Stores, order: &Order) -> Verdict {
    let (mut redis, quantity) = (stores.redis()?, order.lines[0].quantity);
    if RAN_OUT.load(Relaxed) {
        let (left, replay): (Option<i64>, Option<String>) =
            redis::pipe().get(STOCK).hget("keys", order.field()).query_async(&mut redis).await?;
        if replay.is_some() || left < Some(quantity) {
            return Ok(replay.map(|id| id.parse()).transpose()?);
        }
    }
    let (is_new, used, left): (bool, i64, i64) = redis::pipe()
        .hset_nx("keys", order.field(), order.id.to_string())
        .hincr("usage", &order.buyer, quantity)
        .decr(STOCK, quantity)
        .query_async(&mut redis)
        .await?;
    if is_new && used <= LIMIT && left >= 0 {
        return sql::insert(&stores.pool.get().await?, order).await;
    }
    RAN_OUT.fetch_or(left < 0, Relaxed);
    let mut undo = redis::pipe();
    undo.incr(STOCK, quantity).hincr("usage", &order.buyer, -quantity);
    if is_new {
        undo.hdel("keys", order.field()).exec_async(&mut redis).await?;
        return Ok(None);
    }
    undo.exec_async(&mut redis).await?;
    let replay: Option<String> = redis.hget("keys", order.field()).await?;
    Ok(replay.map(|id| id.parse()).transpose()?)
}

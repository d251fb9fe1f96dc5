//! Designs 1 to 5, and 10: PostgreSQL alone, with a commit for each order. Statements are prepared, and
//! pipelined wherever the design allows.

use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use deadpool_postgres::Client;
use futures_util::try_join;
use postgres_types::{ToSql, Type};
use tokio_postgres::{Row, Statement};
use uuid::Uuid;

use super::{Line, Order, RAN_OUT, RETRIES, Verdict};

pub const EXTRA_SCHEMA: &str = "
    ALTER TABLE stockade.items ADD lock_version bigint NOT NULL DEFAULT 0;
    CREATE UNLOGGED TABLE locks (sku text PRIMARY KEY);
    CREATE TABLE consumed AS SELECT '0-0'::text AS entry";

// Every statement takes the same parameters: id, buyer, key, SKU, quantity, one count, and the
// fingerprints that the table is indexed by.
macro_rules! replay {
    () => {
        "(SELECT id FROM stockade.orders WHERE buyer_print = $7 AND key_print = $8)"
    };
}
macro_rules! allowed {
    () => {
        "available >= $5 AND per_buyer_limit >= $5 + (
            SELECT coalesce(sum(quantities[1]), 0) FROM stockade.orders WHERE buyer_print = $7)"
    };
}
macro_rules! insert {
    ($($source:expr),*) => {
        concat!(
            "INSERT INTO stockade.orders (id, created_at, expires_at, status, test, buyer, key,
                                          currency, skus, quantities, unit_prices, buyer_print, key_print)
             SELECT $1, now(), now() + interval '10 min', 'held', false, $2, $3, 'USD', ARRAY[$4],
                    ARRAY[$5], '{12990}', $7, $8 ", $($source),*
        )
    };
}
macro_rules! take {
    ($($guard:expr),*) => {
        concat!(
            "WITH taken AS (UPDATE stockade.items
                            SET available = available - $5, held = held + $5,
                                lock_version = lock_version + 1
                            WHERE sku = $4 ", $($guard,)* " RETURNING 1),
                  placed AS (", insert!("FROM taken RETURNING id"), ")
             SELECT id FROM placed"
        )
    };
}
const READ: &str = concat!(
    "SELECT ",
    replay!(),
    ", ",
    allowed!(),
    ", available, lock_version FROM stockade.items WHERE sku = $4"
);

async fn prepare(client: &Client, sql: &str) -> Result<Statement> {
    let types = [
        Type::UUID,
        Type::TEXT,
        Type::TEXT,
        Type::TEXT,
        Type::INT8,
        Type::INT8,
        Type::INT8,
        Type::INT8,
    ];
    Ok(client.prepare_typed_cached(sql, &types).await?)
}

async fn send(
    client: &Client,
    statement: &Statement,
    order: &Order,
    count: i64,
) -> Result<Vec<Row>> {
    let [Line { sku, quantity }] = &order.lines;
    let print = stockade::domain::Fingerprint::of(&order.buyer, &order.key);
    let params: [&(dyn ToSql + Sync); _] =
        [&order.id, &order.buyer, &order.key, sku, quantity, &count, &print.buyer, &print.key];
    Ok(client.query(statement, &params).await?)
}

async fn query(client: &Client, sql: &str, order: &Order, count: i64) -> Result<Vec<Row>> {
    send(client, &prepare(client, sql).await?, order, count).await
}

/// The verdict of `READ`, unless it is to go ahead.
fn settled(read: &Row) -> Option<Option<Uuid>> {
    let replay: Option<Uuid> = read.get(0);
    (replay.is_some() || !read.get::<_, bool>(1)).then_some(replay)
}

/// Writes back the count that it read, less its own units.
pub async fn unlocked(client: &Client, order: &Order) -> Verdict {
    let read = query(client, READ, order, 0).await?.remove(0);
    if let Some(verdict) = settled(&read) {
        return Ok(verdict);
    }
    let write = concat!(
        "WITH taken AS (UPDATE stockade.items SET available = $6 - $5, held = total - $6 + $5
                        WHERE sku = $4) ",
        insert!()
    );
    query(client, write, order, read.get(2)).await?;
    Ok(Some(order.id))
}

/// The statements that take a lock and give it back.
type Lock = (&'static str, Option<&'static str>);
pub const ROW_LOCK: Lock = ("SELECT FROM stockade.items WHERE sku = $4 FOR UPDATE", None);
pub const INDEX_LOCK: Lock =
    ("INSERT INTO locks VALUES ($4)", Some("DELETE FROM locks WHERE sku = $4"));

pub async fn locked(client: &Client, order: &Order, (lock, unlock): Lock) -> Verdict {
    if RAN_OUT.load(Relaxed)
        && let Some(verdict) = settled(&query(client, READ, order, 0).await?[0])
    {
        return Ok(verdict);
    }
    let simple = async |sql| anyhow::Ok(client.batch_execute(sql).await?);
    let (lock, read, take) =
        try_join!(prepare(client, lock), prepare(client, READ), prepare(client, take!()))?;
    let unlock = futures_util::future::OptionFuture::from(unlock.map(|sql| prepare(client, sql)));
    let unlock = unlock.await.transpose()?;
    let ((), _, read) =
        try_join!(simple("BEGIN"), send(client, &lock, order, 0), send(client, &read, order, 0))?;
    if let Some(verdict) = settled(&read[0]) {
        RAN_OUT.fetch_or(read[0].get::<_, i64>(2) == 0, Relaxed);
        return simple("ROLLBACK").await.map(|()| verdict);
    }
    let unlocked = async {
        match &unlock {
            Some(unlock) => send(client, unlock, order, 0).await.map(drop),
            None => Ok(()),
        }
    };
    try_join!(send(client, &take, order, 0), unlocked, simple("COMMIT"))?;
    Ok(Some(order.id))
}

pub async fn versioned(client: &Client, order: &Order) -> Verdict {
    loop {
        let read = query(client, READ, order, 0).await?.remove(0);
        if let Some(verdict) = settled(&read) {
            return Ok(verdict);
        }
        if !query(client, take!("AND lock_version = $6"), order, read.get(3)).await?.is_empty() {
            return Ok(Some(order.id));
        }
        RETRIES.fetch_add(1, Relaxed);
    }
}

pub async fn guarded(client: &Client, order: &Order) -> Verdict {
    let sql =
        concat!(take!("AND NOT EXISTS ", replay!(), " AND ", allowed!()), " UNION ALL ", replay!());
    Ok(query(client, sql, order, 0).await?.first().map(|row| row.get(0)))
}

/// The function is in units.sql.
pub async fn skip_locked(client: &Client, order: &Order, stock: i64) -> Verdict {
    let claim = "SELECT claim($1, $2, $3, $4, $5, $6, $7, $8)";
    Ok(query(client, claim, order, rand::random_range(0..=stock)).await?[0].get(0))
}

/// For the designs that keep the count in Redis.
pub async fn insert(client: &Client, order: &Order) -> Verdict {
    query(client, insert!(), order, 0).await.map(|_| Some(order.id))
}

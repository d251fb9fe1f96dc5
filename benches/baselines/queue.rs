//! Design 9: one Lua script decides and appends to a stream, and the caller is answered. A consumer
//! moves the stream into PostgreSQL later, in large binary `COPY`s.

use std::{
    pin::pin,
    sync::LazyLock,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use redis::Script;
use tokio::sync::watch;
use tokio_postgres::binary_copy::BinaryCopyInWriter;
use uuid::Uuid;

use super::{LIMIT, Order, Stores, Verdict, locking::STOCK};

const BATCH: usize = 5000;
/// Lets entries gather, since large batches are the cheapest.
const LINGER: Duration = Duration::from_millis(20);

static DECIDE: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "local id, buyer, key, sku, quantity, limit = unpack(ARGV)
         local field = buyer .. ':' .. key
         local replay = redis.call('HGET', KEYS[2], field)
         if replay then return replay end
         if tonumber(redis.call('GET', KEYS[1]) or 0) < tonumber(quantity) then return false end
         if redis.call('HINCRBY', KEYS[3], buyer, quantity) > tonumber(limit) then
             redis.call('HINCRBY', KEYS[3], buyer, -quantity)
             return false
         end
         redis.call('DECRBY', KEYS[1], quantity)
         redis.call('HSET', KEYS[2], field, id)
         redis.call('XADD', KEYS[4], '*', 'o', table.concat({id, buyer, key, sku, quantity}, '\\n'))
         return id",
    )
});

pub async fn produce(stores: &Stores, order: &Order) -> Verdict {
    let mut script = DECIDE.key(&[STOCK, "keys", "usage", "orders"]);
    script.arg(order.id.to_string()).arg(&order.buyer).arg(&order.key);
    script.arg(&order.lines[0].sku).arg(order.lines[0].quantity).arg(LIMIT);
    let id: Option<String> = script.invoke_async(&mut stores.redis()?).await?;
    Ok(id.map(|id| id.parse()).transpose()?)
}

/// The receiver changes each time that the consumer finds the stream empty.
pub fn start_consumer(stores: Stores) -> watch::Receiver<()> {
    let (emptied, receiver) = watch::channel(());
    actix::spawn(async move {
        loop {
            match consume(&stores).await {
                Ok(BATCH) => {}
                Ok(0) => {
                    emptied.send_replace(());
                    tokio::time::sleep(Duration::from_millis(1)).await;
                }
                _ => tokio::time::sleep(LINGER).await,
            }
        }
    });
    receiver
}

pub async fn drained(consumer: Option<watch::Receiver<()>>) -> &'static str {
    if let Some(mut emptied) = consumer {
        emptied.mark_unchanged();
        emptied.changed().await.ok();
    }
    "drained"
}

/// The stream's position is committed with the rows, so that each entry is stored once.
async fn consume(stores: &Stores) -> Result<usize> {
    let (mut database, mut redis) = (stores.pool.get().await?, stores.redis()?);
    let position = database.prepare_cached("SELECT entry FROM consumed").await?;
    let position: String = database.query_one(&position, &[]).await?.get(0);
    let (entries,): (Vec<(String, (String, String))>,) = redis::pipe()
        .cmd("XTRIM")
        .arg("orders")
        .arg("MINID")
        .arg("~")
        .arg(&position)
        .ignore()
        .cmd("XRANGE")
        .arg("orders")
        .arg(format!("({position}"))
        .arg("+")
        .arg("COUNT")
        .arg(BATCH)
        .query_async(&mut redis)
        .await?;
    let Some((last, _)) = entries.last() else { return Ok(0) };

    let transaction = database.transaction().await?;
    let rows: Vec<_> = entries.iter().map(|(_, (_, entry))| entry.as_str()).collect();
    let units = copy(&transaction, &rows).await?;
    let finish = "WITH moved AS (UPDATE consumed SET entry = $1)
                  UPDATE stockade.items SET available = available - $2, held = held + $2";
    transaction.execute(&transaction.prepare_cached(finish).await?, &[last, &units]).await?;
    transaction.commit().await?;
    Ok(entries.len())
}

/// Inserts orders given as their id, buyer, key, SKU and quantity, a line each. Returns the units.
pub async fn copy(transaction: &deadpool_postgres::Transaction<'_>, rows: &[&str]) -> Result<i64> {
    let columns = "id, created_at, expires_at, status, test, buyer, key, currency, skus, quantities, unit_prices, buyer_print, key_print";
    let shape =
        transaction.prepare_cached(&format!("SELECT {columns} FROM stockade.orders")).await?;
    let types: Vec<_> = shape.columns().iter().map(|column| column.type_().clone()).collect();
    let copy = format!("COPY stockade.orders ({columns}) FROM STDIN (FORMAT binary)");
    let sink = transaction.copy_in(&transaction.prepare_cached(&copy).await?).await?;
    let mut writer = pin!(BinaryCopyInWriter::new(sink, &types));
    let (now, held, mut units) = (SystemTime::now(), stockade::domain::Status::Held, 0);
    let expiry = now + Duration::from_secs(600);
    for row in rows {
        let mut fields = row.split('\n');
        let [id, buyer, key, sku, quantity] = [(); 5].map(|()| fields.next().unwrap_or_default());
        let (id, quantity): (Uuid, i64) = (id.parse()?, quantity.parse()?);
        let (skus, quantities, prices) = (&[sku][..], &[quantity][..], &[12990_i64][..]);
        let print = stockade::domain::Fingerprint::of(buyer, key);
        let row = [
            &id as _,
            &now as _,
            &expiry as _,
            &held as _,
            &false as _,
            &buyer as _,
            &key as _,
            &"USD" as _,
            &skus as _,
            &quantities as _,
            &prices as _,
            &print.buyer as _,
            &print.key as _,
        ];
        writer.as_mut().write(&row).await?;
        units += quantity;
    }
    writer.finish().await?;
    Ok(units)
}

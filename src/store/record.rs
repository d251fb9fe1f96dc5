//! Stores what a batch decided, and commits, in one pipelined exchange.

use std::{pin::pin, sync::Arc};

use postgres_types::{Json, ToSql};
use tokio_postgres::{Statement, binary_copy::BinaryCopyInWriter, types::Type};

use super::{Client, Result, items};
use crate::domain::{Changes, Id, Line, Order, Status, Time};

/// `committing` is set once the server may have been sent the `COMMIT`.
pub async fn commit(client: &Client, changes: &Changes, committing: &mut bool) -> Result<()> {
    items::store_settings(client, changes).await?;

    // Prepared first, so that the three steps below reach the server in the order written.
    let copy = client.prepare_cached(COPY_ORDERS).await?;
    let record = "SELECT stockade.record($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)";
    let record = client.prepare_cached(record).await?;
    let columns = client.prepare_cached(ORDER_COLUMNS).await?;

    let changed: Vec<_> = changes.changed.iter().map(|order| OrderChange::of(order)).collect();
    let params: [&(dyn ToSql + Sync); _] = [
        &changes.at,
        &changes.item_counts,
        &changes.sale_counts,
        &changed,
        &changes.payments,
        &changes.refunds,
        &changes.restocks,
        &changes.usage,
        &changes.deadlines,
        &changes.movements,
        &changes.events,
    ];
    *committing = true;
    // After a failed step the `COMMIT` rolls back and reports success, so every result counts.
    tokio::try_join!(
        biased;
        copy_orders(client, &copy, &columns, &changes.placed),
        client.execute(&record, &params),
        client.batch_execute("COMMIT"),
    )?;
    Ok(())
}

macro_rules! order_columns {
    () => {
        "id, created_at, expires_at, confirmed_at, status, test, buyer, key, sale, currency, skus, \
         quantities, unit_prices, metadata"
    };
}
const COPY_ORDERS: &str =
    concat!("COPY stockade.orders (", order_columns!(), ") FROM STDIN (FORMAT binary)");
/// Never run: preparing it tells the columns' types.
const ORDER_COLUMNS: &str = concat!("SELECT ", order_columns!(), " FROM stockade.orders");

async fn copy_orders(
    client: &Client,
    copy: &Statement,
    columns: &Statement,
    orders: &[Arc<Order>],
) -> Result<u64, tokio_postgres::Error> {
    if orders.is_empty() {
        return Ok(0);
    }
    let types: Vec<Type> = columns.columns().iter().map(|column| column.type_().clone()).collect();
    let mut writer = pin!(BinaryCopyInWriter::new(client.copy_in(copy).await?, &types));
    let (mut skus, mut quantities, mut prices) = (Vec::new(), Vec::new(), Vec::new());
    for order in orders {
        for line in &order.lines {
            skus.push(&line.sku);
            quantities.push(line.quantity);
            prices.push(line.unit_price.map(|price| price.amount));
        }
        let currency = order.lines.iter().find_map(|line| Some(line.unit_price?.currency));
        let row: [&(dyn ToSql + Sync); _] = [
            &order.id,
            &order.created_at,
            &order.expires_at,
            &order.confirmed_at,
            &order.status,
            &order.test,
            &order.buyer,
            &order.key,
            &order.sale,
            &currency,
            &skus,
            &quantities,
            &currency.map(|_| &prices),
            &order.metadata.as_ref().map(|metadata| Json(metadata.json())),
        ];
        writer.as_mut().write(&row).await?;
        skus.clear();
        quantities.clear();
        prices.clear();
    }
    writer.finish().await
}

#[derive(Debug, ToSql)]
#[postgres(name = "order_change")]
struct OrderChange {
    id: Id,
    status: Status,
    expires_at: Option<Time>,
    confirmed_at: Option<Time>,
    closed_at: Option<Time>,
    refunded: Option<Vec<i64>>,
    restocked: Option<Vec<i64>>,
}

impl OrderChange {
    fn of(order: &Order) -> Self {
        let after_refunds = |count: fn(&Line) -> i64| {
            (!order.refunds.is_empty()).then(|| order.lines.iter().map(count).collect())
        };
        Self {
            id: order.id,
            status: order.status,
            expires_at: order.expires_at,
            confirmed_at: order.confirmed_at,
            closed_at: order.closed_at,
            refunded: after_refunds(|line| line.refunded),
            restocked: after_refunds(|line| line.restocked),
        }
    }
}

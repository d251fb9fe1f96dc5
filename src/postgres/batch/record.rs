//! Stores what a batch decided, and commits, in one pipelined exchange.

use std::pin::pin;

use postgres_types::{Json, ToSql};
use serde_json::value::RawValue;
use tokio_postgres::{Statement, binary_copy::BinaryCopyInWriter};

use crate::domain::{
    Amount, Changes, Currency, Id, Line, Needs, Order, Placed, Quantity, Sku, Status, Time,
};
use crate::postgres::{Client, Result, queries::items};

/// The statements of a commit, prepared beforehand so that they reach the server in order.
pub struct Recorder<'a> {
    client: &'a Client,
    insert: Statement,
    copy: Statement,
    record: Statement,
}

impl<'a> Recorder<'a> {
    pub async fn prepare(client: &'a Client) -> Result<Self> {
        let record = "SELECT stockade.record($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)";
        Ok(Self {
            client,
            insert: client.prepare_cached(INSERT_ORDER).await?,
            copy: client.prepare_cached(COPY_ORDERS).await?,
            record: client.prepare_cached(record).await?,
        })
    }

    /// Starts the `COPY` that `commit` will fill, if there may be several new orders. It needs an
    /// answer from the server, which can come in the same round trip as the facts. Until `commit`,
    /// the connection can do nothing else.
    pub async fn begin_copy(&self, needs: &Needs) -> Result<Option<OpenCopy>> {
        let prints = || needs.buyer_prints.iter().zip(&needs.key_prints);
        match prints().zip(prints().skip(1)).all(|(one, next)| one == next) {
            true => Ok(None),
            false => Ok(Some(self.client.copy_in(&self.copy).await?)),
        }
    }

    /// `committing` is set once the server may have been sent the `COMMIT`.
    pub async fn commit(
        &self,
        changes: &Changes,
        copy: Option<OpenCopy>,
        committing: &mut bool,
    ) -> Result<()> {
        items::store_settings(self.client, changes).await?;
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
            self.store_orders(&changes.placed, copy),
            self.client.execute(&self.record, &params),
            self.client.batch_execute("COMMIT"),
        )?;
        Ok(())
    }

    async fn store_orders(
        &self,
        orders: &[Placed],
        copy: Option<OpenCopy>,
    ) -> Result<u64, tokio_postgres::Error> {
        let mut row = OrderColumns::default();
        match (copy, orders) {
            (None, []) => Ok(0),
            (None, [order]) => self.client.execute(&self.insert, &row.of(order)).await,
            (None, _) => unreachable!("one fingerprint makes one order"),
            (Some(copy), _) => {
                let mut writer = pin!(BinaryCopyInWriter::new(copy, self.insert.params()));
                for order in orders {
                    writer.as_mut().write(&row.of(order)).await?;
                }
                writer.finish().await
            }
        }
    }
}

pub type OpenCopy = tokio_postgres::CopyInSink<bytes::Bytes>;

macro_rules! order_columns {
    () => {
        "id, created_at, expires_at, confirmed_at, status, test, buyer, key, sale, currency, skus, \
         quantities, unit_prices, metadata, buyer_print, key_print"
    };
}
const COPY_ORDERS: &str =
    concat!("COPY stockade.orders (", order_columns!(), ") FROM STDIN (FORMAT binary)");
const INSERT_ORDER: &str = concat!(
    "INSERT INTO stockade.orders (",
    order_columns!(),
    ") VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)"
);

/// The columns that are not simply fields of an order. Its buffers serve a whole batch.
#[derive(Default)]
struct OrderColumns<'a> {
    skus: Vec<&'a Sku>,
    quantities: Vec<Quantity>,
    prices: Vec<Option<Amount>>,
    currency: Option<Currency>,
    metadata: Option<Json<&'a RawValue>>,
}

impl<'a> OrderColumns<'a> {
    fn of(&mut self, (print, order): &'a Placed) -> [&(dyn ToSql + Sync); 16] {
        self.skus.splice(.., order.lines.iter().map(|line| &line.sku));
        self.quantities.splice(.., order.lines.iter().map(|line| line.quantity));
        self.prices.splice(.., order.lines.iter().map(|line| Some(line.unit_price?.amount)));
        self.currency = order.lines.iter().find_map(|line| Some(line.unit_price?.currency));
        self.metadata = order.metadata.as_ref().map(|metadata| Json(metadata.json()));
        [
            &order.id,
            &order.created_at,
            &order.expires_at,
            &order.confirmed_at,
            &order.status,
            &order.test,
            &order.buyer,
            &order.key,
            &order.sale,
            &self.currency,
            &self.skus,
            &self.quantities,
            if self.currency.is_some() { &self.prices } else { &None::<Vec<Amount>> },
            &self.metadata,
            &print.buyer,
            &print.key,
        ]
    }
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

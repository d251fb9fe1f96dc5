//! The event feed.

use tokio_postgres::Row;

use super::{Client, Error, PROMPT, Planning, Result, Store};
use crate::domain::{
    Amount, Currency, Event, EventData, EventKind, Money, OrderEvent, Payment, Quantity, Refund,
    Restock, Sku, Units,
};

/// How far the feed is numbered.
#[derive(Debug, Clone, Copy)]
pub struct FeedHead {
    pub position: i64,
    /// Whether committed events are still waiting for a position.
    pub more: bool,
}

impl Store {
    /// Gives positions to events that have committed since the last call, on any replica.
    pub async fn number_events(&self) -> Result<FeedHead> {
        let number = async |client: &Client| {
            // Left to the server's default, the isolation level could fail every second caller.
            let sql =
                client.prepare_cached("SELECT head, more FROM stockade.number_events()").await?;
            let ((), row, ()) = futures_util::try_join!(
                client.batch_execute("BEGIN ISOLATION LEVEL READ COMMITTED"),
                client.query_one(&sql, &[]),
                client.batch_execute("COMMIT"),
            )?;
            Ok(FeedHead { position: row.try_get(0)?, more: row.try_get(1)? })
        };
        let head = Client::borrow(&self.reads, PROMPT, number).await;
        if let Err(Error::Locked) = head {
            self.end_frozen_writers().await?;
        }
        head
    }

    /// Numbered events after position `after`, oldest first.
    pub async fn events(&self, after: i64, limit: i64, with_test: bool) -> Result<Vec<Event>> {
        let sql = include_str!("../../sql/events.sql");
        let params = [&after as _, &limit as _, &with_test as _];
        let rows = self.read_with(Planning::InIndexOrder, PROMPT, sql, &params).await?;
        let mut events = rows.iter().map(event).collect::<Result<Vec<_>>>()?;
        events.sort_by_key(|event| event.id);
        Ok(events)
    }
}

fn event(row: &Row) -> Result<Event> {
    let kind = u8::try_from(row.try_get::<_, i32>("kind")?).ok().and_then(EventKind::from_stored);
    let data = match row.try_get("restock")? {
        Some(Restock { sku, quantity, reason, .. }) => EventData::Restock { sku, quantity, reason },
        None => EventData::Order(order_event(row)?),
    };
    Ok(Event {
        id: row.try_get("position")?,
        kind: kind.ok_or_else(|| Error::Fault("an event is of an unknown kind".into()))?,
        created_at: row.try_get("at")?,
        data,
    })
}

fn order_event(row: &Row) -> Result<OrderEvent> {
    let refund: Option<Refund> = row.try_get("refund")?;
    let payment: Option<Payment> = row.try_get("payment")?;
    let (lines, amount) = match &refund {
        Some(refund) => (refund.lines.clone(), refund.amount),
        None => order_lines(row)?,
    };
    Ok(OrderEvent {
        order_id: row.try_get("order_id")?,
        sale: row.try_get("sale")?,
        lines,
        amount,
        refund_id: refund.as_ref().map(|refund| refund.id),
        restock: refund.map(|refund| refund.restock),
        refund_due_id: payment.as_ref().map(|payment| payment.id),
        reason: payment.as_ref().and_then(|payment| payment.refund_reason),
        payment_reference: payment.map(|payment| payment.reference),
    })
}

fn order_lines(row: &Row) -> Result<(Vec<Units>, Option<Money>)> {
    let skus: Vec<Sku> = row.try_get("skus")?;
    let quantities: Vec<Quantity> = row.try_get("quantities")?;
    let amounts: Option<Vec<Option<Amount>>> = row.try_get("unit_prices")?;
    let currency: Option<Currency> = row.try_get("currency")?;
    let price = |amount: Option<Amount>| Some(Money { amount: amount?, currency: currency? });
    let prices = amounts.into_iter().flatten().map(price);
    let total = Money::total(prices.zip(quantities.iter().map(|quantity| quantity.get())));
    let lines = skus.into_iter().zip(quantities).map(|(sku, quantity)| Units { sku, quantity });
    Ok((lines.collect(), total.ok().flatten()))
}

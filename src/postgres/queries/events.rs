//! The event feed.

use tokio_postgres::Row;

use crate::domain::{
    Event, EventData, EventKind, Line, Order, OrderEvent, Payment, Refund, Restock,
};
use crate::postgres::{Error, PROMPT, Planning, Result, Store, query, rows::OrderRow};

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
        // Left to the server's default, the isolation level could fail every second caller.
        let begin = "BEGIN ISOLATION LEVEL READ COMMITTED";
        let sql = "SELECT head, more FROM stockade.number_events()";
        let head = query(&self.reads, begin, PROMPT, sql, &[]).await;
        if let Err(Error::Locked) = head {
            self.end_frozen_writers().await?;
        }
        let head = &head?[0];
        Ok(FeedHead { position: head.try_get("head")?, more: head.try_get("more")? })
    }

    /// Numbered events after position `after`, oldest first.
    pub async fn events(&self, after: i64, limit: i64, with_test: bool) -> Result<Vec<Event>> {
        let sql = include_str!("../../../sql/queries/events.sql");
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
    let order = Order::from(row.try_get::<_, OrderRow>("placed")?);
    let refund: Option<Refund> = row.try_get("refund")?;
    let payment: Option<Payment> = row.try_get("payment")?;
    let (lines, amount) = match &refund {
        Some(refund) => (refund.lines.clone(), refund.amount),
        None => (order.lines.iter().map(Line::units).collect(), order.total),
    };
    Ok(OrderEvent {
        order_id: order.id,
        sale: order.sale,
        lines,
        amount,
        refund_id: refund.as_ref().map(|refund| refund.id),
        restock: refund.map(|refund| refund.restock),
        refund_due_id: payment.as_ref().map(|payment| payment.id),
        reason: payment.as_ref().and_then(|payment| payment.refund_reason),
        payment_reference: payment.map(|payment| payment.reference),
    })
}

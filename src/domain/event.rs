//! The journal's entries, as callers read them.

use postgres_types::{FromSql, ToSql};
use serde::Serialize;
use utoipa::ToSchema;

use super::{Id, Label, Money, Reference, RefundReason, SaleId, Sku, Time, Units};

/// The numbers are stored, and must never change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[repr(u8)]
pub enum EventKind {
    #[serde(rename = "order.held")]
    Held = 1,
    #[serde(rename = "order.confirmed")]
    Confirmed = 2,
    #[serde(rename = "order.cancelled")]
    Cancelled = 3,
    #[serde(rename = "order.expired")]
    Expired = 4,
    #[serde(rename = "order.refunded")]
    Refunded = 5,
    #[serde(rename = "payment.refund_due")]
    RefundDue = 6,
    #[serde(rename = "item.restocked")]
    Restocked = 7,
}

impl EventKind {
    pub fn from_stored(number: u8) -> Option<Self> {
        use EventKind::*;
        [Held, Confirmed, Cancelled, Expired, Refunded, RefundDue, Restocked]
            .into_iter()
            .find(|kind| *kind as u8 == number)
    }
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Event {
    /// Unique, and also the cursor that resumes after this event.
    #[serde(serialize_with = "as_text")]
    #[schema(value_type = String)]
    pub id: i64,
    #[serde(rename = "type")]
    pub kind: EventKind,
    pub created_at: Time,
    pub data: EventData,
}

fn as_text<S: serde::Serializer>(position: &i64, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(position)
}

#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(untagged)]
pub enum EventData {
    Order(OrderEvent),
    Restock { sku: Sku, quantity: i64, reason: Option<Label> },
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct OrderEvent {
    pub order_id: Id,
    pub sale: Option<SaleId>,
    /// The order's lines or, for `order.refunded`, the lines of that refund.
    pub lines: Vec<Units>,
    /// The order's total or, for `order.refunded`, the refund's amount.
    pub amount: Option<Money>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refund_id: Option<Id>,
    /// For `order.refunded`: whether the units went back on sale.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restock: Option<bool>,
    /// For `payment.refund_due`: the id to settle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refund_due_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payment_reference: Option<Reference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<RefundReason>,
}

/// Why an item's counts changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, ToSchema, ToSql, FromSql)]
#[serde(rename_all = "snake_case")]
#[postgres(name = "cause", rename_all = "snake_case")]
pub enum Cause {
    Created,
    Restocked,
    Placed,
    Confirmed,
    Cancelled,
    Expired,
    Refunded,
}

/// One change of an item's counts. Orders that changed them together, and alike, share an entry.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct StockChange {
    #[serde(skip)]
    pub step: i32,
    pub created_at: Time,
    pub cause: Cause,
    pub total_change: i64,
    pub available_change: i64,
    pub held_change: i64,
    pub sold_change: i64,
    /// How many orders made this change.
    pub orders: i32,
    /// The first hundred of them. The event feed has them all.
    pub order_ids: Vec<Id>,
    /// The reason given with a restock.
    pub reason: Option<Label>,
}

/// A count that differs from what the orders or the journal add up to.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Finding {
    /// `item`, `sale`, `buyer`, `order` or `payment`.
    pub kind: String,
    pub id: String,
    pub field: String,
    /// What it was recomputed from: `orders`, `journal` or `refunds`.
    pub source: String,
    pub stored: i64,
    pub recomputed: i64,
}

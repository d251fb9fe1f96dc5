//! The journal's entries, as callers read them.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{Count, Id, Label, Money, Reference, RefundReason, SaleId, Sku, Time, Units};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, ToSchema)]
pub enum EventKind {
    #[serde(rename = "order.held")]
    Held,
    #[serde(rename = "order.confirmed")]
    Confirmed,
    #[serde(rename = "order.cancelled")]
    Cancelled,
    #[serde(rename = "order.expired")]
    Expired,
    #[serde(rename = "order.refunded")]
    Refunded,
    #[serde(rename = "payment.refund_due")]
    RefundDue,
    #[serde(rename = "item.restocked")]
    Restocked,
}

impl fmt::Display for EventKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

/// An event as it is first told. It is stored whole, and so reads the same for ever.
#[derive(Debug, Clone)]
pub struct NewEvent {
    pub kind: EventKind,
    pub data: EventData,
    /// A test sale's events are hidden, and deleted with it.
    pub test_sale: Option<SaleId>,
}

/// An event of the feed. It passes as it was stored, so its type may be a later release's.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Event {
    /// Unique, and also the cursor that resumes after this event.
    #[serde(serialize_with = "as_text")]
    #[schema(value_type = String)]
    pub id: i64,
    #[serde(rename = "type")]
    #[schema(value_type = EventKind)]
    pub kind: String,
    pub created_at: Time,
    #[schema(value_type = EventData)]
    pub data: Box<RawValue>,
}

fn as_text<S: serde::Serializer>(position: &i64, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(position)
}

#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(untagged)]
pub enum EventData {
    Order {
        order_id: Id,
        #[serde(flatten)]
        details: OrderDetails,
    },
    Restock {
        sku: Sku,
        /// The change in the units that exist, a new item's first ones included.
        quantity: i64,
        reason: Option<Label>,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, ToSchema)]
pub struct OrderDetails {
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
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
    pub short_change: i64,
    /// How many orders made this change.
    pub orders: i32,
    /// The first hundred of them. The event feed has them all.
    pub order_ids: Vec<Id>,
    /// The reason given with a restock.
    pub reason: Option<Label>,
    /// Whether it is a restock that set the count, and did not add or withdraw units.
    pub stocktake: bool,
    /// What a stocktake gave as not yet sold, and for what time.
    pub set_unsold: Option<Count>,
    pub as_of: Option<Time>,
}

/// A count that differs from what the orders or the journal add up to.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Finding {
    /// `item`, `sale`, `buyer`, `order` or `payment`.
    pub kind: String,
    pub id: String,
    pub field: String,
    /// What it was recomputed from: `orders`, `journal` or `refunds`. `zero` is for a count
    /// that is below it.
    pub source: String,
    pub stored: i64,
    pub recomputed: i64,
}

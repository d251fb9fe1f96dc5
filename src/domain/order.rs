//! Orders, with their payments and refunds.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Buyer, Code, Id, Key, Metadata, Money, Problem, Quantity, Reference, RefundReason, SaleId, Sku,
    Status, Time, strictly,
};

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct Order {
    pub id: Id,
    pub buyer: Buyer,
    #[serde(skip)]
    pub key: Option<Key>,
    pub sale: Option<SaleId>,
    #[serde(skip)]
    pub test: bool,
    pub status: Status,
    pub lines: Vec<Line>,
    /// Null if a line has no price.
    pub total: Option<Money>,
    pub created_at: Time,
    /// When the hold ends, or would have. Null for an order that was sold at once.
    pub expires_at: Option<Time>,
    pub confirmed_at: Option<Time>,
    /// When it was cancelled, expired or wholly refunded.
    pub closed_at: Option<Time>,
    pub payments: Vec<Payment>,
    pub refunds: Vec<Refund>,
    pub metadata: Option<Metadata>,
    /// Which of the buyer's passes it was placed with.
    #[serde(skip)]
    pub pass_lapses_at: Option<Time>,
    /// What happened to the hold that the other fields do not show, oldest first. Absent if nothing
    /// did. Only the last 20 extensions are kept.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<HoldChange>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum HoldChange {
    Extended {
        at: Time,
        expires_at: Time,
    },
    /// It had expired when a late payment bought it.
    Expired {
        at: Time,
    },
    /// It was cancelled after it had expired, so no late payment can buy it.
    Cancelled {
        at: Time,
    },
}

impl Order {
    pub(super) fn was_cancelled(&self) -> bool {
        self.status == Status::Cancelled
            || self.history.iter().any(|change| matches!(change, HoldChange::Cancelled { .. }))
    }

    pub(super) fn cannot(&self, what: &str) -> Problem {
        Code::InvalidTransition
            .because(format!("The order is {}, so it cannot be {what}.", self.status))
            .with(|details| details.order_status = Some(self.status))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct Line {
    pub sku: Sku,
    pub quantity: Quantity,
    pub refunded: i64,
    /// The refunded units that went back to stock.
    #[serde(skip)]
    pub restocked: i64,
    /// The price when the order was placed.
    pub unit_price: Option<Money>,
}

impl Line {
    pub fn units(&self) -> Units {
        Units { sku: self.sku.clone(), quantity: self.quantity }
    }
}

/// Some units of one item.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object with `sku` and `quantity`")]
pub struct Units {
    pub sku: Sku,
    pub quantity: Quantity,
}
strictly!(Units, Serialize);

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct Payment {
    pub id: Id,
    pub order_id: Id,
    pub reference: Reference,
    /// The order's total, if it has one.
    pub amount: Option<Money>,
    pub created_at: Time,
    /// Null if this payment bought the order. Otherwise it is due back to the buyer.
    #[serde(rename = "reason")]
    pub refund_reason: Option<RefundReason>,
    /// When it was marked as paid back.
    pub settled_at: Option<Time>,
    pub settlement_reference: Option<Reference>,
}

impl RefundReason {
    pub(super) fn problem(self, status: Status) -> Problem {
        let cause = match self {
            Self::NoStock => "the hold's units were gone",
            Self::BuyerLimitReached => "the hold had expired and the buyer had reached a limit",
            Self::SaleChanged => "the hold had expired and an item had moved to another sale",
            Self::TooLate => "the hold had expired too long before",
            Self::Cancelled => "the order had been cancelled",
            Self::AlreadyPaid => "the order had already been paid",
        };
        let detail = format!("This payment is recorded as due for refund: {cause}.");
        Code::RefundDue.because(detail).with(|details| {
            details.reason = Some(self);
            details.order_status = Some(status);
        })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct Refund {
    pub id: Id,
    #[serde(skip)]
    pub order_id: Id,
    #[serde(skip)]
    pub key: Option<Key>,
    pub lines: Vec<Units>,
    /// Whether the request asked for all that was left, rather than naming lines.
    #[serde(skip)]
    pub remainder: bool,
    pub restock: bool,
    pub amount: Option<Money>,
    pub reference: Option<Reference>,
    pub created_at: Time,
}

/// A buyer can be erased only when nothing of theirs is open.
pub fn check_erasable(holds: i64, orders_with_refunds_due: i64) -> Result<(), Problem> {
    if holds + orders_with_refunds_due == 0 {
        return Ok(());
    }
    Err(Code::InvalidTransition.because(format!(
        "The buyer has open holds ({holds}) or orders with a refund due \
         ({orders_with_refunds_due}). Cancel or settle those first."
    )))
}

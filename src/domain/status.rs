//! The state of an order, and why a payment for it may be due back. Problems name both.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Held,
    Confirmed,
    Cancelled,
    Expired,
    Refunded,
}

impl Status {
    /// Whether the order gave its units back without being paid for.
    pub(super) fn is_released(self) -> bool {
        matches!(self, Self::Cancelled | Self::Expired)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RefundReason {
    NoStock,
    BuyerLimitReached,
    SaleChanged,
    TooLate,
    Cancelled,
    AlreadyPaid,
}

//! What a buyer token may touch: items in a sale and under a buyer limit, as they are set now.
//! Without both, one token could hold all the stock.

use super::Ledger;
use crate::domain::{Code, Order, Problem, Sku};

impl Ledger {
    pub fn check_token_covers(&self, sku: &Sku) -> Result<(), Problem> {
        let limit = self
            .listing(sku)
            .and_then(|listing| listing.sale?.per_buyer_limit.or(listing.item.per_buyer_limit));
        let detail = "A buyer token is only for items in a sale and under a buyer limit.";
        limit.map(drop).ok_or_else(|| Code::Forbidden.because(detail).about(sku))
    }

    /// Whether a buyer token may read, repeat or cancel an order of its own.
    pub fn check_token_covers_order(&self, order: &Order) -> Result<(), Problem> {
        if order.sale.is_none() {
            return Err(Code::Forbidden.because("A buyer token is only for orders in a sale."));
        }
        order.lines.iter().try_for_each(|line| self.check_token_covers(&line.sku))
    }
}

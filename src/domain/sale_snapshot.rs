//! A sale with its items at one moment, and what it then has on offer.

use super::{Item, Listing, Sale, SaleState, Sku, Time};

/// A sale and its items, true at `now`.
#[derive(Debug)]
pub struct SaleSnapshot {
    pub now: Time,
    pub sale: Sale,
    /// In SKU order.
    pub items: Vec<Item>,
}

impl SaleSnapshot {
    pub fn listings(&self) -> impl Iterator<Item = Listing<'_>> {
        self.items.iter().map(|item| Listing { item, sale: Some(&self.sale) })
    }

    pub fn has(&self, sku: &Sku) -> bool {
        self.items.binary_search_by(|item| item.sku.cmp(sku)).is_ok()
    }

    /// The units that could be ordered now.
    pub fn units_on_offer(&self) -> i64 {
        self.units(|listing| listing.state(self.now) == SaleState::Open)
    }

    /// The units that could be ordered if every item were open.
    pub fn units_in_stock(&self) -> i64 {
        self.units(|_| true)
    }

    fn units(&self, counts: impl Fn(&Listing) -> bool) -> i64 {
        let available = self.listings().filter(counts).map(|listing| listing.item.available);
        available.fold(0, i64::saturating_add).min(self.sale.remaining_capacity())
    }

    /// Whether there is nothing to wait for but a restock. Before the start, stock may be to come.
    pub fn is_sold_out(&self) -> bool {
        let gone =
            |listing: Listing| listing.is_sold_out() || listing.state(self.now) == SaleState::Ended;
        self.sale.has_started(self.now) && self.listings().all(gone)
    }

    /// When the sale's state will next change by itself.
    pub fn next_change(&self) -> Option<Time> {
        [Some(self.sale.starts_at), self.sale.ends_at]
            .into_iter()
            .flatten()
            .find(|at| *at > self.now)
    }
}

//! What is read before a batch is decided.

use crate::domain::{
    Buyer, Item, Order, Quantity, Reference, Restock, Sale, SaleId, Sku, Status, Time,
};

/// The answer to some [`Needs`](super::Needs), true at one instant.
#[derive(Debug, Clone)]
pub struct Facts {
    pub now: Time,
    pub items: Vec<Item>,
    pub sales: Vec<Sale>,
    /// Those asked for by id, and those of the keys asked about.
    pub orders: Vec<Order>,
    /// The fingerprints of the buyers asked about who have ordered before.
    pub returning_buyers: Vec<i64>,
    /// All the orders of returning buyers, but for those whose `tallies` say enough.
    pub holdings: Vec<Holding>,
    pub tallies: Vec<Tally>,
    /// The fingerprints of buyers whose holdings are needed, but are too many to read in passing.
    pub unread_buyers: Vec<i64>,
    pub used_references: Vec<Reference>,
    pub restocks: Vec<Restock>,
    pub flows: Vec<Flow>,
}

impl Facts {
    /// The facts for buyers who have never ordered.
    pub fn of_stock(now: Time, items: Vec<Item>, sales: Vec<Sale>) -> Self {
        Self {
            now,
            items,
            sales,
            orders: Vec::new(),
            returning_buyers: Vec::new(),
            holdings: Vec::new(),
            tallies: Vec::new(),
            unread_buyers: Vec::new(),
            used_references: Vec::new(),
            restocks: Vec::new(),
            flows: Vec::new(),
        }
    }
}

/// Some of one buyer's `orders` that are alike in all that limits and passes depend on.
#[derive(Debug, Clone)]
pub struct Holding {
    pub buyer: Buyer,
    pub sale: Option<SaleId>,
    pub status: Status,
    pub pass_lapses_at: Option<Time>,
    pub skus: Vec<Sku>,
    pub quantities: Vec<Quantity>,
    /// For each line, the units that refunds put back on sale.
    pub restocked: Option<Vec<i64>>,
    pub orders: i64,
}

/// A running total of a frequent buyer's units of one item within a sale or, with no `sku`, of the
/// whole sale.
#[derive(Debug, Clone)]
pub struct Tally {
    pub buyer: Buyer,
    pub sale: Option<SaleId>,
    pub sku: Option<Sku>,
    /// `None` if it is yet to be started.
    pub units: Option<i64>,
}

/// How an item's unsold units have changed since some time, stocktakes and its creation aside.
#[derive(Debug, Clone)]
pub struct Flow {
    pub sku: Sku,
    pub since: Time,
    pub units: i64,
}

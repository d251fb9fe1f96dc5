//! What each buyer has, as limits count it: units held or sold, less those that refunds restocked.

use foldhash::{HashMap, HashSet};

use super::facts::Facts;
use crate::domain::{Buyer, Fingerprint, Pass, SaleId, Sku, Time};

/// A buyer, and an item within a sale or, with no item, the whole sale.
type Scope = (Buyer, Option<SaleId>, Option<Sku>);

/// A change to a stored tally, if there is one, or the first value of a tally to start.
#[derive(Debug, Clone)]
pub struct Usage {
    pub buyer: Buyer,
    pub sale: Option<SaleId>,
    pub sku: Option<Sku>,
    pub units: i64,
    pub start_tally: bool,
}

#[derive(Debug, Default)]
struct Units {
    before: i64,
    change: i64,
    start_tally: bool,
}

#[derive(Debug, Default)]
pub(super) struct Usages {
    units: HashMap<Scope, Units>,
    /// Those who had ordered before this batch, and so may have stored tallies.
    earlier_buyers: HashSet<Buyer>,
    /// How many of the orders placed with each pass are cancelled or expired.
    released: HashMap<(Buyer, SaleId, Time), i64>,
    unread: HashSet<i64>,
}

impl Usages {
    pub fn new(facts: &Facts) -> Self {
        let unread = facts.unread_buyers.iter().copied().collect();
        let mut usages = Self { unread, ..Self::default() };
        usages.earlier_buyers.extend(facts.orders.iter().map(|order| order.buyer.clone()));
        for holding in &facts.holdings {
            let (buyer, sale) = (&holding.buyer, holding.sale.as_ref());
            if holding.status.is_released() {
                usages.add_released(buyer, sale, holding.pass_lapses_at, holding.orders);
                continue;
            }
            for (place, (sku, quantity)) in holding.skus.iter().zip(&holding.quantities).enumerate()
            {
                let restocked = holding.restocked.as_ref().map_or(0, |lines| lines[place]);
                for scope in scopes(buyer, sale, sku) {
                    let units = (quantity.get() - restocked) * holding.orders;
                    usages.units.entry(scope).or_default().before += units;
                }
            }
        }
        for tally in &facts.tallies {
            let is_read = !usages.is_unread(&tally.buyer);
            let scope = (tally.buyer.clone(), tally.sale.clone(), tally.sku.clone());
            let units = usages.units.entry(scope).or_default();
            units.before = tally.units.unwrap_or(units.before);
            units.start_tally = tally.units.is_none() && is_read;
        }
        usages
    }

    pub fn reserve(&mut self, buyers: usize) {
        self.units.reserve(buyers);
    }

    pub fn is_unread(&self, buyer: &Buyer) -> bool {
        !self.unread.is_empty() && self.unread.contains(&Fingerprint::of(buyer, "").buyer)
    }

    pub fn note_earlier_buyer(&mut self, buyer: &Buyer) {
        self.earlier_buyers.insert(buyer.clone());
    }

    pub fn used(&self, buyer: &Buyer, sale: Option<&SaleId>, sku: Option<&Sku>) -> i64 {
        let scope = (buyer.clone(), sale.cloned(), sku.cloned());
        self.units.get(&scope).map_or(0, |units| units.before + units.change)
    }

    pub fn add(&mut self, buyer: &Buyer, sale: Option<&SaleId>, sku: &Sku, units: i64) {
        for scope in scopes(buyer, sale, sku) {
            self.units.entry(scope).or_default().change += units;
        }
    }

    /// Counts orders that are cancelled or expire, or with -1, one that a late payment has bought.
    pub fn add_released(
        &mut self,
        buyer: &Buyer,
        sale: Option<&SaleId>,
        pass_lapses_at: Option<Time>,
        orders: i64,
    ) {
        if let Some((sale, lapses_at)) = sale.zip(pass_lapses_at) {
            *self.released.entry((buyer.clone(), sale.clone(), lapses_at)).or_default() += orders;
        }
    }

    pub fn is_spent(&self, buyer: &Buyer, pass: &Pass) -> bool {
        self.released.get(&(buyer.clone(), pass.sale.clone(), pass.lapses_at)) > Some(&0)
    }

    pub fn changes(&self) -> Vec<Usage> {
        let stored = self.units.iter().filter(|((buyer, ..), units)| {
            units.start_tally || (units.change != 0 && self.earlier_buyers.contains(buyer))
        });
        let usage = |((buyer, sale, sku), units): (&Scope, &Units)| Usage {
            buyer: buyer.clone(),
            sale: sale.clone(),
            sku: sku.clone(),
            units: units.change + if units.start_tally { units.before } else { 0 },
            start_tally: units.start_tally,
        };
        stored.map(usage).collect()
    }
}

/// What a unit of `sku` counts toward.
fn scopes(buyer: &Buyer, sale: Option<&SaleId>, sku: &Sku) -> impl Iterator<Item = Scope> {
    let whole_sale = sale.map(|_| None);
    let skus = [Some(sku.clone())].into_iter().chain(whole_sale);
    skus.map(move |sku| (buyer.clone(), sale.cloned(), sku))
}

//! Deciding a batch before its locks are taken.
//!
//! The same rules decide it, on facts that may be out of date. Its verdicts stand only if, under the
//! locks, the settings are found unchanged, the buyers have no orders, and its [`Assumptions`] hold.

use std::time::Duration;

use super::{Changes, Facts, Ledger};
use crate::domain::{Code, Command, Item, Policy, Sale, SaleId, Sku, Time, Verdict};

/// Others may sell and give back units meanwhile, so the counts need only stay within bounds.
#[derive(Debug)]
pub struct Assumptions {
    /// The time is between these, and so nothing has opened or closed.
    pub earliest: Time,
    pub latest: Time,
    /// These three run in parallel, in SKU order.
    pub skus: Vec<Sku>,
    pub items: Vec<Item>,
    pub least_available: Vec<i64>,
    /// And these in id order. `most_taken` bounds the units held and sold.
    pub sale_ids: Vec<SaleId>,
    pub sales: Vec<Sale>,
    pub most_taken: Vec<i64>,
}

#[derive(Debug)]
pub struct DecidedAhead {
    pub verdicts: Vec<Verdict>,
    pub changes: Changes,
    pub assumptions: Assumptions,
}

impl DecidedAhead {
    /// How long after the time that it was decided for it may still be stored.
    pub const LIFETIME: Duration = Duration::from_millis(100);

    /// `None` unless all are new orders, and no verdict rests on exact counts.
    pub fn on(facts: Facts, policy: Policy, random: u64, commands: &[&Command]) -> Option<Self> {
        if !commands.iter().all(|command| matches!(command, Command::Place(_))) {
            return None;
        }
        let (items, sales) = (facts.items.clone(), facts.sales.clone());
        let mut ledger = Ledger::new(facts, policy, random);
        let verdicts = ledger.decide_all(commands);
        let changes = ledger.take_changes();

        let rests_on_counts = |verdict: &Verdict| {
            use Code::{AllHeld, InsufficientStock, SoldOut};
            let code = verdict.as_ref().err().map(|problem| problem.code);
            matches!(code, Some(SoldOut | AllHeld | InsufficientStock))
        };
        if verdicts.iter().any(rests_on_counts) {
            return None;
        }
        Some(Self { assumptions: Assumptions::of(items, sales, &changes), verdicts, changes })
    }

    /// The stock once the changes are stored, given the items and sales that were found, in order.
    pub fn stock_after(&self, now: Time, mut items: Vec<Item>, mut sales: Vec<Sale>) -> Facts {
        for change in &self.changes.items {
            if let Ok(place) = self.assumptions.skus.binary_search(&change.sku) {
                change.apply(&mut items[place]);
            }
        }
        for change in &self.changes.sales {
            if let Ok(place) = self.assumptions.sale_ids.binary_search(&change.id) {
                change.apply(&mut sales[place]);
            }
        }
        Facts::of_stock(now, items, sales)
    }
}

impl Assumptions {
    fn of(mut items: Vec<Item>, mut sales: Vec<Sale>, changes: &Changes) -> Self {
        items.sort_unstable_by(|one, other| one.sku.cmp(&other.sku));
        sales.sort_unstable_by(|one, other| one.id.cmp(&other.id));
        let skus: Vec<_> = items.iter().map(|item| item.sku.clone()).collect();
        let sale_ids: Vec<_> = sales.iter().map(|sale| sale.id.clone()).collect();

        let (mut least_available, mut most_taken) =
            (vec![0; items.len()], vec![i64::MAX; sales.len()]);
        for taking in changes.movements.iter().filter(|movement| movement.available < 0) {
            if let Ok(place) = skus.binary_search(&taking.sku) {
                least_available[place] -= taking.available;
            }
            if let Some(Ok(place)) = taking.sale.as_ref().map(|id| sale_ids.binary_search(id))
                && let Some(capacity) = sales[place].capacity
            {
                most_taken[place] = most_taken[place].min(capacity.get()) + taking.available;
            }
        }

        let item_times = items.iter().flat_map(|item| [item.starts_at, item.ends_at]);
        let sale_times = sales.iter().flat_map(|sale| [Some(sale.starts_at), sale.ends_at]);
        let changes_of_state = item_times.chain(sale_times).flatten().filter(|at| *at > changes.at);
        let latest = changes_of_state
            .map(|at| at.micros() - 1)
            .fold(changes.at.micros() + DecidedAhead::LIFETIME.as_micros() as i64, i64::min);
        let (earliest, latest) = (changes.at, Time::from_micros(latest));
        Self { earliest, latest, skus, items, least_available, sale_ids, sales, most_taken }
    }
}

//! What must be read before a batch can be decided.

use foldhash::HashSet;

use crate::domain::{
    Adjustment, Change, Command, Id, Key, Placement, Reference, Restocking, SaleId, Sku, Time,
};

#[derive(Debug, Default)]
pub struct Needs {
    pub skus: Vec<Sku>,
    pub sales: Vec<SaleId>,
    /// Their items and sales are read with them.
    pub order_ids: Vec<Id>,
    /// The orders being confirmed, which may have to take their stock again.
    pub paying: Vec<Id>,
    pub payment_references: Vec<Reference>,
    /// In parallel with the fingerprints and `line_skus`: one entry for each line ordered. The two
    /// texts end each entry with a newline, which costs less than an array that is seldom read.
    pub buyers: String,
    pub buyer_prints: Vec<i64>,
    pub key_prints: Vec<i64>,
    pub line_skus: String,
    /// The fingerprints of the buyers who show a pass.
    pub pass_holders: Vec<i64>,
    /// In parallel with `restock_keys`.
    pub restock_skus: Vec<Sku>,
    pub restock_keys: Vec<Key>,
    /// In parallel with `counted_at`: stocktakes that were true at an earlier time.
    pub counted_skus: Vec<Sku>,
    pub counted_at: Vec<Time>,
}

impl Needs {
    pub fn of<'a>(commands: impl IntoIterator<Item = &'a Command>) -> Self {
        let (mut needs, mut skus) = (Self::default(), HashSet::default());
        let commands: Vec<_> = commands.into_iter().collect();
        for index in by_buyer(&commands) {
            match commands[index] {
                Command::Place(placement) => {
                    needs.add_placement(placement);
                    skus.extend(placement.lines.iter().map(|line| &line.sku));
                }
                Command::Change(id, change) => needs.add_change(*id, change),
                Command::Restock(restocking) => {
                    needs.add_restocking(restocking);
                    skus.insert(&restocking.sku);
                }
            }
        }
        needs.skus = skus.into_iter().cloned().collect();
        needs
    }

    fn add_placement(&mut self, placement: &Placement) {
        self.payment_references.extend(placement.payment_reference.clone());
        self.pass_holders.extend(placement.pass.as_ref().map(|_| placement.fingerprint.buyer));
        for line in placement.lines.iter() {
            self.buyers.extend([&placement.buyer, "\n"]);
            self.buyer_prints.push(placement.fingerprint.buyer);
            self.key_prints.push(placement.fingerprint.key);
            self.line_skus.extend([&line.sku, "\n"]);
        }
    }

    fn add_change(&mut self, id: Id, change: &Change) {
        self.order_ids.push(id);
        if let Change::Confirm(confirmation) = change {
            self.paying.push(id);
            self.payment_references.push(confirmation.payment_reference.clone());
        }
    }

    fn add_restocking(&mut self, restocking: &Restocking) {
        self.restock_skus.push(restocking.sku.clone());
        self.restock_keys.push(restocking.key.clone());
        if let Adjustment::Count { as_of: Some(as_of), .. } = restocking.adjustment {
            self.counted_skus.push(restocking.sku.clone());
            self.counted_at.push(as_of);
        }
    }
}

/// The commands' places, sorted by their buyers' fingerprints, with one buyer's left in order.
/// Buyers are looked up, and their orders given ids and stored, in this order, so that each index
/// is walked once from end to end.
pub(super) fn by_buyer(commands: &[&Command]) -> impl Iterator<Item = usize> {
    let fingerprint = |command: &&Command| match command {
        Command::Place(placement) => placement.fingerprint.buyer,
        _ => i64::MIN,
    };
    let mut sorted: Vec<_> = commands.iter().map(fingerprint).zip(0_usize..).collect();
    sorted.sort_unstable();
    sorted.into_iter().map(|(_, index)| index)
}

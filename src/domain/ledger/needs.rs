//! What must be read before a batch can be decided.

use foldhash::HashSet;
use postgres_types::ToSql;

use crate::domain::{Change, Command, Id, Key, Placement, Reference, SaleId, Sku};

#[derive(Debug, Default, ToSql)]
#[postgres(name = "needs")]
pub struct Needs {
    pub skus: Vec<Sku>,
    pub sales: Vec<SaleId>,
    pub order_ids: Vec<Id>,
    /// The orders being confirmed, which may have to take their stock again.
    pub paying: Vec<Id>,
    pub payment_references: Vec<Reference>,
    /// In parallel with the prints and `line_skus`: one entry for each line ordered. The two texts
    /// end each entry with a newline, which costs less than an array that is seldom read.
    pub buyers: String,
    pub buyer_prints: Vec<i64>,
    pub key_prints: Vec<i64>,
    pub line_skus: String,
    /// In parallel with `restock_keys`.
    pub restock_skus: Vec<Sku>,
    pub restock_keys: Vec<Key>,
}

impl Needs {
    pub fn of<'a>(commands: impl IntoIterator<Item = &'a Command>) -> Self {
        let (mut needs, mut placements) = (Self::default(), Vec::new());
        for command in commands {
            match command {
                Command::Place(placement) => {
                    placements.push((placement.fingerprint.buyer, placement))
                }
                Command::Change(id, change) => needs.add_change(*id, change),
                Command::Restock(restocking) => {
                    needs.restock_skus.push(restocking.sku.clone());
                    needs.restock_keys.push(restocking.key.clone());
                }
            }
        }
        // PostgreSQL would sort the prints itself, far more slowly.
        placements.sort_unstable_by_key(|(print, _)| *print);
        placements.iter().for_each(|(_, placement)| needs.add_placement(placement));

        let lines = placements.iter().flat_map(|(_, placement)| placement.lines.iter());
        let skus: HashSet<_> = lines.map(|line| &line.sku).chain(&needs.restock_skus).collect();
        needs.skus = skus.into_iter().cloned().collect();
        needs
    }

    fn add_placement(&mut self, placement: &Placement) {
        self.payment_references.extend(placement.payment_reference.clone());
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
}

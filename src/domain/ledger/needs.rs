//! What must be read before a batch can be decided.

use postgres_types::ToSql;

use crate::domain::{Buyer, Change, Command, Id, Key, Reference, SaleId, Sku};

#[derive(Debug, Default, ToSql)]
#[postgres(name = "needs")]
pub struct Needs {
    pub skus: Vec<Sku>,
    pub sales: Vec<SaleId>,
    pub order_ids: Vec<Id>,
    /// The orders being confirmed, which may have to take their stock again.
    pub paying: Vec<Id>,
    pub payment_references: Vec<Reference>,
    /// In parallel with the prints and `line_skus`: one entry for each line ordered.
    pub buyers: Vec<Buyer>,
    pub buyer_prints: Vec<i64>,
    pub key_prints: Vec<i64>,
    pub line_skus: Vec<Sku>,
    /// In parallel with `restock_keys`.
    pub restock_skus: Vec<Sku>,
    pub restock_keys: Vec<Key>,
}

impl Needs {
    pub fn of<'a>(commands: impl IntoIterator<Item = &'a Command>) -> Self {
        let mut needs = Self::default();
        commands.into_iter().for_each(|command| needs.add(command));
        let skus: foldhash::HashSet<_> =
            needs.line_skus.iter().chain(&needs.restock_skus).collect();
        needs.skus = skus.into_iter().cloned().collect();
        needs
    }

    fn add(&mut self, command: &Command) {
        match command {
            Command::Place(placement) => {
                self.payment_references.extend(placement.payment_reference.clone());
                for line in placement.lines.iter() {
                    self.buyers.push(placement.buyer.clone());
                    self.buyer_prints.push(placement.print.buyer);
                    self.key_prints.push(placement.print.key);
                    self.line_skus.push(line.sku.clone());
                }
            }
            Command::Change(id, change) => {
                self.order_ids.push(*id);
                if let Change::Confirm(confirmation) = change {
                    self.paying.push(*id);
                    self.payment_references.push(confirmation.payment_reference.clone());
                }
            }
            Command::Restock(restocking) => {
                self.restock_skus.push(restocking.sku.clone());
                self.restock_keys.push(restocking.key.clone());
            }
        }
    }
}

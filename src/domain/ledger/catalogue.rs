//! Creating and editing items.

use foldhash::HashMap;

use super::Ledger;
use crate::domain::{Cause, Code, Item, ItemPatch, NewItem, Problem, Sale, Sku, Time};

/// SKUs that are taken, in any letter case.
pub struct Spellings(HashMap<String, Sku>);

impl Spellings {
    /// `stored` need only be those that differ in letter case from the ones to be claimed.
    pub fn new(stored: Vec<Sku>) -> Self {
        Self(stored.into_iter().map(|sku| (sku.folded(), sku)).collect())
    }

    pub fn claim(&mut self, sku: &Sku) -> Result<(), Problem> {
        let Some(twin) = self.0.insert(sku.folded(), sku.clone()) else { return Ok(()) };
        let detail = format!("{twin} is already stored or listed, in this or another letter case.");
        Err(Code::AlreadyExists.because(detail).about(&twin))
    }
}

impl Ledger {
    pub fn create_item(&mut self, new: &NewItem) -> Result<Item, Problem> {
        self.create_counted_item(new, None)
    }

    pub(super) fn create_counted_item(
        &mut self,
        new: &NewItem,
        counted_at: Option<Time>,
    ) -> Result<Item, Problem> {
        if self.items.contains_key(&new.sku) {
            return Err(Code::AlreadyExists.because("An item has this SKU.").about(&new.sku));
        }
        let item = Item { counted_at, ..new.to_item() };
        self.check_times(&item)?;
        self.journal.supply(&item.sku, Cause::Created).available = item.available;
        self.journal.created_items.push(item.clone());
        self.items.insert(item.sku.clone(), item.clone());
        if item.available > 0 {
            self.announce_restock(&item.sku, item.available, None);
        }
        Ok(item)
    }

    pub fn edit_item(&mut self, sku: &Sku, patch: &ItemPatch) -> Result<Item, Problem> {
        let before = self.item(sku)?;
        let item = patch.apply(before.clone());
        // Deleting a test sale deletes its items, so none may carry real orders in or out.
        let is_test = |item| Ok::<_, Problem>(self.sale_of(item)?.is_some_and(|sale| sale.test));
        if item.sale != before.sale && (is_test(&item)? || is_test(before)?) {
            return Err(Problem::invalid("sale", "an item cannot move into or out of a test sale"));
        }
        if (&item.sale, item.starts_at, item.ends_at)
            != (&before.sale, before.starts_at, before.ends_at)
        {
            self.check_times(&item)?;
        }
        if item != *before {
            self.journal.edited_items.push(item.clone());
            self.items.insert(sku.clone(), item.clone());
        }
        Ok(item)
    }

    fn check_times(&self, item: &Item) -> Result<(), Problem> {
        let sale = self.sale_of(item)?;
        item.check_settings()?;
        sale.map_or(Ok(()), |sale| item.check_opens_in(sale))
    }

    fn sale_of(&self, item: &Item) -> Result<Option<&Sale>, Problem> {
        let find = |id| {
            self.sale(id).ok_or_else(|| Problem::invalid("sale", format!("there is no sale {id}")))
        };
        item.sale.as_ref().map(find).transpose()
    }
}

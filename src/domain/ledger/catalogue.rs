//! Creating, editing and restocking items.

use super::Ledger;
use crate::domain::{
    Adjustment, Cause, Code, EventKind, Item, ItemPatch, Lane, MAX_UNITS, NewItem, Outcome,
    Problem, Restock, Restocking, Sale, Sku, Verdict,
};

impl Ledger {
    pub fn create_item(&mut self, new: &NewItem) -> Result<Item, Problem> {
        if self.items.contains_key(&new.sku) {
            return Err(Code::AlreadyExists.because("An item has this SKU.").about(&new.sku));
        }
        let item = new.to_item();
        self.sale_of(&item)?;
        item.check_settings()?;
        self.journal.supply(&item.sku, Cause::Created, item.available, None);
        self.journal.created_items.push(item.clone());
        self.items.insert(item.sku.clone(), item.clone());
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
        item.check_settings()?;
        if item != *before {
            self.journal.edited_items.push(item.clone());
            self.items.insert(sku.clone(), item.clone());
        }
        Ok(item)
    }

    fn sale_of(&self, item: &Item) -> Result<Option<&Sale>, Problem> {
        let find = |id| {
            self.sale(id).ok_or_else(|| Problem::invalid("sale", format!("there is no sale {id}")))
        };
        item.sale.as_ref().map(find).transpose()
    }

    pub(super) fn restock(&mut self, asked: &Restocking) -> Verdict {
        let mut item = self.item(&asked.sku)?.clone();
        let (quantity, expected) = match asked.adjustment {
            Adjustment::Add(delta) => (delta.get(), None),
            Adjustment::Set { available, expected_available, expected_total } => (
                available.get() - expected_available.get(),
                Some((expected_available.get(), expected_total.get())),
            ),
        };
        let key = (asked.sku.clone(), asked.key.clone());
        if let Some(earlier) = self.restocks.get(&key) {
            let earlier_expected = earlier.expected_available.zip(earlier.expected_total);
            if (earlier.quantity, earlier_expected) != (quantity, expected) {
                let detail = "This key was used for another restock of this item.";
                return Err(Code::IdempotencyKeyReused.because(detail));
            }
            return Ok(Outcome::Item { item: Box::new(item), replayed: true });
        }
        check_restock(&item, quantity, expected)?;

        item.available += quantity;
        item.total += quantity;
        let restock = Restock {
            id: self.mint.next(Lane::of(&asked.sku)),
            sku: asked.sku.clone(),
            key: asked.key.clone(),
            quantity,
            expected_available: expected.map(|(available, _)| available),
            expected_total: expected.map(|(_, total)| total),
            reason: asked.reason.clone(),
        };
        let test_sale = self.sale_of(&item)?.filter(|sale| sale.test).map(|sale| sale.id.clone());
        self.journal.supply(&item.sku, Cause::Restocked, quantity, Some(restock.id));
        self.journal.event(test_sale.as_ref(), EventKind::Restocked, restock.id);
        self.journal.restocks.push(restock.clone());
        self.restocks.insert(key, restock);
        self.items.insert(item.sku.clone(), item.clone());
        Ok(Outcome::Item { item: Box::new(item), replayed: false })
    }
}

fn check_restock(item: &Item, quantity: i64, expected: Option<(i64, i64)>) -> Result<(), Problem> {
    let Item { available, total, .. } = *item;
    let problem = if expected.is_some_and(|expected| expected != (available, total)) {
        Code::StaleCount.because(format!("The counts are now {available} available of {total}."))
    } else if available + quantity < 0 {
        Code::InsufficientStock.because(format!("Only {available} can be withdrawn."))
    } else if total + quantity > MAX_UNITS {
        let field = if expected.is_some() { "set_available" } else { "quantity" };
        Problem::invalid(field, format!("would give the item more than {MAX_UNITS} units"))
    } else {
        return Ok(());
    };
    Err(problem.about(&item.sku).with(|details| details.available = Some(available)))
}

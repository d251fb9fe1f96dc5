//! Adding, withdrawing and counting stock.

use super::Ledger;
use crate::domain::{
    Adjustment, Cause, Code, Count, EventData, EventKind, Item, Label, Lane, MAX_UNITS, NewEvent,
    Outcome, Problem, Restock, Restocking, Sku, Time, Verdict,
};

impl Ledger {
    pub(super) fn restock(&mut self, asked: &Restocking) -> Verdict {
        self.item(&asked.sku)?;
        let key = (asked.sku.clone(), asked.key.clone());
        let replayed = match self.restocks.get(&key) {
            Some(earlier) if earlier.answers(asked.adjustment) => true,
            Some(_) => {
                let detail = "This key was used for another restock of this item.";
                return Err(Code::IdempotencyKeyReused.because(detail));
            }
            None => {
                let quantity = self.quantity_of(&asked.sku, asked.adjustment)?;
                let restock = self.record_restock(asked, quantity);
                self.restocks.insert(key, restock);
                false
            }
        };
        Ok(Outcome::Item { item: Box::new(self.item(&asked.sku)?.clone()), replayed })
    }

    /// The change in the units that exist, if the adjustment is allowed.
    pub(super) fn quantity_of(&self, sku: &Sku, adjustment: Adjustment) -> Result<i64, Problem> {
        let item = self.item(sku)?;
        let Item { available, total, short, .. } = *item;
        let (field, quantity) = match adjustment {
            Adjustment::Add(delta) if available + delta.get() < 0 => {
                let detail = format!("Only {available} can be withdrawn.");
                ("quantity", Err(Code::InsufficientStock.because(detail)))
            }
            Adjustment::Add(delta) => ("quantity", Ok(delta.get())),
            Adjustment::Set { available: wanted, expected_available, expected_total } => {
                let quantity = if short > 0 {
                    Err(format!("The item is {short} short. Count it with `set_unsold`."))
                } else if (expected_available.get(), expected_total.get()) != (available, total) {
                    Err(format!("The counts are now {available} available of {total}."))
                } else {
                    Ok(wanted.get() - available)
                };
                ("set_available", quantity.map_err(|detail| Code::StaleCount.because(detail)))
            }
            Adjustment::Count { unsold, as_of } => {
                ("set_unsold", self.correction(item, unsold, as_of))
            }
        };
        let within_limit = |quantity| match total + quantity - short > MAX_UNITS {
            true => Err(Problem::invalid(
                field,
                format!("would give the item more than {MAX_UNITS} units"),
            )),
            false => Ok(quantity),
        };
        let name_item =
            |problem: Problem| problem.about(sku).with(|it| it.available = Some(available));
        quantity.and_then(within_limit).map_err(name_item)
    }

    /// By how much the books are wrong, if `unsold` units were there at `as_of`.
    fn correction(&self, item: &Item, unsold: Count, as_of: Option<Time>) -> Result<i64, Problem> {
        let Some(as_of) = as_of else { return Ok(unsold.get() - item.unsold()) };
        self.check_not_future(as_of)?;
        if let Some(last) = item.counted_at.filter(|last| as_of < *last) {
            return Err(Code::StaleCount.because(format!("A later count, of {last}, is in force.")));
        }
        let earlier = self.earlier_flows.get(&(item.sku.clone(), as_of));
        let since = earlier.into_iter().chain(self.flows.get(&item.sku)).sum::<i64>();
        Ok(unsold.get() + since - item.unsold())
    }

    pub(super) fn check_not_future(&self, as_of: Time) -> Result<(), Problem> {
        if as_of > self.now {
            return Err(Problem::invalid(
                "as_of",
                format!("is in the future: it is now {}", self.now),
            ));
        }
        Ok(())
    }

    pub(super) fn record_restock(&mut self, asked: &Restocking, quantity: i64) -> Restock {
        let mut restock = Restock {
            id: self.mint.next(Lane::of(&asked.sku)),
            sku: asked.sku.clone(),
            key: asked.key.clone(),
            quantity,
            expected_available: None,
            expected_total: None,
            set_unsold: None,
            as_of: None,
            reason: asked.reason.clone(),
        };
        match asked.adjustment {
            Adjustment::Add(_) => *self.flows.entry(asked.sku.clone()).or_default() += quantity,
            Adjustment::Set { expected_available, expected_total, .. } => {
                restock.expected_available = Some(expected_available);
                restock.expected_total = Some(expected_total);
                self.note_count(&asked.sku, None);
            }
            Adjustment::Count { unsold, as_of } => {
                (restock.set_unsold, restock.as_of) = (Some(unsold), as_of);
                self.note_count(&asked.sku, as_of);
            }
        }
        if let Some(item) = self.items.get_mut(&asked.sku) {
            let movement = self.journal.supply(&asked.sku, Cause::Restocked);
            movement.change(item, quantity, 0, 0);
            movement.subjects.push(restock.id);
        }
        self.announce_restock(&asked.sku, quantity, asked.reason.clone());
        self.journal.restocks.push(restock.clone());
        restock
    }

    /// From now on, a count of an earlier time is stale.
    pub(super) fn note_count(&mut self, sku: &Sku, as_of: Option<Time>) {
        if let Some(item) = self.items.get_mut(sku) {
            item.counted_at = as_of.or(Some(self.now));
            self.journal.counted.push(sku.clone());
        }
    }

    pub(super) fn announce_restock(&mut self, sku: &Sku, quantity: i64, reason: Option<Label>) {
        let sale = self.listing(sku).and_then(|listing| listing.sale);
        let test_sale = sale.filter(|sale| sale.test).map(|sale| sale.id.clone());
        let data = EventData::Restock { sku: sku.clone(), quantity, reason };
        self.journal.events.push(NewEvent { kind: EventKind::Restocked, data, test_sale });
    }
}

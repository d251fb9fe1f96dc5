//! What a batch decided, ready to be stored.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::{HashMap, HashSet};

use super::usage::Usage;
use crate::domain::{
    Cause, Fingerprint, Id, Item, NewEvent, Order, Payment, Refund, Restock, Sale, SaleId, Sku,
    Time,
};

pub type Placed = (Fingerprint, Arc<Order>);

#[derive(Debug)]
pub struct Changes {
    pub at: Time,
    /// With their first counts.
    pub created_items: Vec<Item>,
    pub edited_items: Vec<Item>,
    pub items: Vec<ItemChange>,
    pub sales: Vec<SaleChange>,
    pub placed: Vec<Placed>,
    pub changed: Vec<Arc<Order>>,
    pub payments: Vec<Payment>,
    pub refunds: Vec<Refund>,
    pub restocks: Vec<Restock>,
    pub usage: Vec<Usage>,
    pub deadlines: Vec<Deadline>,
    pub movements: Vec<Movement>,
    /// In the order they happened.
    pub events: Vec<NewEvent>,
}

/// What is added to an item's counts, and its `counted_at` from now on.
#[derive(Debug)]
pub struct ItemChange {
    pub sku: Sku,
    pub available: i64,
    pub held: i64,
    pub sold: i64,
    pub short: i64,
    pub counted_at: Option<Time>,
}

impl ItemChange {
    pub fn apply(&self, item: &mut Item) {
        item.change_counts(self.available + self.held - self.short, self.held, self.sold);
        item.counted_at = self.counted_at;
    }
}

/// What is added to a sale's counts.
#[derive(Debug)]
pub struct SaleChange {
    pub id: SaleId,
    pub held: i64,
    pub sold: i64,
}

impl SaleChange {
    pub fn apply(&self, sale: &mut Sale) {
        sale.held += self.held;
        sale.sold += self.sold;
    }
}

#[derive(Debug)]
pub struct Deadline {
    pub due_at: Time,
    pub order_ids: Vec<Id>,
}

/// What one cause added to one item's counts.
#[derive(Debug)]
pub struct Movement {
    pub sku: Sku,
    pub sale: Option<SaleId>,
    pub cause: Cause,
    pub available: i64,
    pub held: i64,
    pub sold: i64,
    pub short: i64,
    /// Orders, or a restock.
    pub subjects: Vec<Id>,
}

impl Movement {
    fn new(sku: &Sku, sale: Option<&SaleId>, cause: Cause) -> Self {
        let (sku, sale) = (sku.clone(), sale.cloned());
        Self { sku, sale, cause, available: 0, held: 0, sold: 0, short: 0, subjects: Vec::new() }
    }

    /// Changes the item's counts, as [`Item::change_counts`] does, and notes the difference.
    pub(super) fn change(&mut self, item: &mut Item, unsold: i64, held: i64, sold: i64) {
        let (available, short) = (item.available, item.short);
        item.change_counts(unsold, held, sold);
        self.available += item.available - available;
        self.short += item.short - short;
        self.held += held;
        self.sold += sold;
    }
}

/// Notes changes while a batch is being decided.
#[derive(Debug, Default)]
pub(super) struct Journal {
    pub created_items: Vec<Item>,
    pub edited_items: Vec<Item>,
    /// Items whose `counted_at` has changed.
    pub counted: Vec<Sku>,
    pub placed: Vec<Placed>,
    pub changed: HashSet<Id>,
    pub payments: Vec<Payment>,
    pub refunds: Vec<Refund>,
    pub restocks: Vec<Restock>,
    pub events: Vec<NewEvent>,
    deadlines: BTreeMap<Time, Vec<Id>>,
    movements: Vec<Movement>,
    shared_movements: HashMap<(Sku, Option<SaleId>, Cause), usize>,
}

impl Journal {
    /// The movement that this batch's orders share for one item and cause.
    pub fn movement(&mut self, sku: &Sku, sale: Option<&SaleId>, cause: Cause) -> &mut Movement {
        let key = (sku.clone(), sale.cloned(), cause);
        let index = *self.shared_movements.entry(key).or_insert_with(|| {
            self.movements.push(Movement::new(sku, sale, cause));
            self.movements.len() - 1
        });
        &mut self.movements[index]
    }

    /// A movement of its own, for units that come from outside or leave for it.
    pub fn supply(&mut self, sku: &Sku, cause: Cause) -> &mut Movement {
        self.movements.push_mut(Movement::new(sku, None, cause))
    }

    pub fn deadline(&mut self, due_at: Time, order: Id) {
        self.deadlines.entry(due_at).or_default().push(order);
    }

    pub fn into_changes(
        self,
        at: Time,
        items: &HashMap<Sku, Item>,
        orders: &HashMap<Id, Arc<Order>>,
        usage: Vec<Usage>,
    ) -> Changes {
        let deadline = |(due_at, order_ids)| Deadline { due_at, order_ids };
        Changes {
            at,
            items: self.item_changes(items),
            sales: self.sale_changes(),
            created_items: self.created_items,
            edited_items: self.edited_items,
            placed: self.placed,
            changed: self.changed.iter().map(|id| orders[id].clone()).collect(),
            payments: self.payments,
            refunds: self.refunds,
            restocks: self.restocks,
            usage,
            deadlines: self.deadlines.into_iter().map(deadline).collect(),
            movements: self.movements,
            events: self.events,
        }
    }

    fn item_changes(&self, items: &HashMap<Sku, Item>) -> Vec<ItemChange> {
        let unchanged = |sku: &Sku| {
            let counted_at = items[sku].counted_at;
            ItemChange { sku: sku.clone(), available: 0, held: 0, sold: 0, short: 0, counted_at }
        };
        let mut changes: HashMap<_, _> =
            self.counted.iter().map(|sku| (sku, unchanged(sku))).collect();
        for movement in self.movements.iter().filter(|movement| movement.cause != Cause::Created) {
            let change = changes.entry(&movement.sku).or_insert_with(|| unchanged(&movement.sku));
            change.available += movement.available;
            change.held += movement.held;
            change.sold += movement.sold;
            change.short += movement.short;
        }
        changes.into_values().collect()
    }

    fn sale_changes(&self) -> Vec<SaleChange> {
        let mut changes = HashMap::default();
        for movement in &self.movements {
            let Some(id) = &movement.sale else { continue };
            let change = changes.entry(id).or_insert_with(|| SaleChange {
                id: id.clone(),
                held: 0,
                sold: 0,
            });
            change.held += movement.held;
            change.sold += movement.sold;
        }
        changes.into_values().collect()
    }
}

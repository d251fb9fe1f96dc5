//! What a batch decided, ready to be stored.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::{HashMap, HashSet};
use postgres_types::ToSql;

use super::{Ledger, Usage};
use crate::domain::{
    Cause, EventKind, Fingerprint, Id, Item, Order, Payment, Refund, Restock, SaleId, Sku, Time,
};

pub type Placed = (Fingerprint, Arc<Order>);

/// Rows with a unique key are sorted by it, so that two batches cannot deadlock on inserting them.
#[derive(Debug)]
pub struct Changes {
    pub at: Time,
    pub created_items: Vec<Item>,
    pub edited_items: Vec<Item>,
    pub item_counts: Vec<Counts>,
    pub sale_counts: Vec<Counts>,
    pub placed: Vec<Placed>,
    pub changed: Vec<Arc<Order>>,
    pub payments: Vec<Payment>,
    pub refunds: Vec<Refund>,
    pub restocks: Vec<Restock>,
    /// The whole value of each tally to start, and the change to any other that may exist.
    pub usage: Vec<Usage>,
    pub deadlines: Vec<Deadline>,
    pub movements: Vec<Movement>,
    pub events: Vec<EventGroup>,
}

#[derive(Debug, ToSql)]
#[postgres(name = "counts")]
pub struct Counts {
    pub id: String,
    pub available: i64,
    pub held: i64,
    pub sold: i64,
}

#[derive(Debug, ToSql)]
#[postgres(name = "deadline")]
pub struct Deadline {
    pub due_at: Time,
    pub order_ids: Vec<Id>,
}

/// What one cause did to one item's counts.
#[derive(Debug, ToSql)]
#[postgres(name = "movement")]
pub struct Movement {
    pub sku: Sku,
    pub sale: Option<SaleId>,
    pub cause: Cause,
    pub available: i64,
    pub held: i64,
    pub sold: i64,
    pub subjects: Vec<Id>,
}

impl Movement {
    fn new(sku: &Sku, sale: Option<&SaleId>, cause: Cause) -> Self {
        let (sku, sale) = (sku.clone(), sale.cloned());
        Self { sku, sale, cause, available: 0, held: 0, sold: 0, subjects: Vec::new() }
    }
}

/// Events in the order they happened. A test sale's are kept apart, to be hidden and deleted.
#[derive(Debug, Default, ToSql)]
#[postgres(name = "event_group")]
pub struct EventGroup {
    pub test_sale: Option<SaleId>,
    pub kinds: Vec<u8>,
    pub subjects: Vec<Id>,
}

/// Notes changes while a batch is being decided.
#[derive(Debug, Default)]
pub(super) struct Journal {
    pub created_items: Vec<Item>,
    pub edited_items: Vec<Item>,
    pub placed: Vec<Placed>,
    pub changed: HashSet<Id>,
    pub payments: Vec<Payment>,
    pub refunds: Vec<Refund>,
    pub restocks: Vec<Restock>,
    deadlines: BTreeMap<Time, Vec<Id>>,
    movements: Vec<Movement>,
    shared_movements: HashMap<(Sku, Option<SaleId>, Cause), usize>,
    events: BTreeMap<Option<SaleId>, EventGroup>,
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

    /// Units that came from outside, or left for it.
    pub fn supply(&mut self, sku: &Sku, cause: Cause, available: i64, restock: Option<Id>) {
        let subjects = restock.into_iter().collect();
        self.movements.push(Movement { available, subjects, ..Movement::new(sku, None, cause) });
    }

    pub fn event(&mut self, test_sale: Option<&SaleId>, kind: EventKind, subject: Id) {
        let group = self.events.entry(test_sale.cloned()).or_default();
        group.kinds.push(kind as u8);
        group.subjects.push(subject);
    }

    pub fn deadline(&mut self, due_at: Time, order: Id) {
        self.deadlines.entry(due_at).or_default().push(order);
    }
}

impl Ledger {
    /// Ends the batch. The ledger can still be read, but must decide nothing more.
    pub fn take_changes(&mut self) -> Changes {
        let mut journal = std::mem::take(&mut self.journal);
        journal.placed.sort_unstable_by_key(|(print, _)| *print);
        journal.payments.sort_unstable_by(|a, b| a.reference.cmp(&b.reference));

        // A new item is stored with its first count.
        let moved = journal.movements.iter().filter(|movement| movement.cause != Cause::Created);
        let skus: HashSet<_> = moved.clone().map(|movement| &movement.sku).collect();
        let sales: HashSet<_> = moved.filter_map(|movement| movement.sale.as_ref()).collect();
        let item_counts = skus.into_iter().filter_map(|sku| self.items.get(sku)).map(|item| {
            let Item { available, held, sold, .. } = *item;
            Counts { id: item.sku.to_string(), available, held, sold }
        });
        let sale_counts = sales.into_iter().filter_map(|id| self.sales.get(id)).map(|sale| {
            Counts { id: sale.id.to_string(), available: 0, held: sale.held, sold: sale.sold }
        });
        let deadlines = journal.deadlines.into_iter();
        let events = journal.events.into_iter();

        Changes {
            at: self.now,
            created_items: journal.created_items,
            edited_items: journal.edited_items,
            item_counts: item_counts.collect(),
            sale_counts: sale_counts.collect(),
            placed: journal.placed,
            changed: journal.changed.iter().map(|id| self.orders[id].clone()).collect(),
            payments: journal.payments,
            refunds: journal.refunds,
            restocks: journal.restocks,
            usage: self.usage_changes(),
            deadlines: deadlines
                .map(|(due_at, order_ids)| Deadline { due_at, order_ids })
                .collect(),
            movements: journal.movements,
            events: events.map(|(test_sale, group)| EventGroup { test_sale, ..group }).collect(),
        }
    }

    fn usage_changes(&self) -> Vec<Usage> {
        let tallies = self.usage.iter().filter(|((buyer, ..), tally)| {
            tally.start || (tally.change != 0 && self.known_buyers.contains(buyer))
        });
        tallies
            .map(|((buyer, sale, sku), tally)| Usage {
                buyer: buyer.clone(),
                sale: sale.clone(),
                sku: sku.clone(),
                units: tally.change + if tally.start { tally.before } else { 0 },
                start_tally: tally.start,
            })
            .collect()
    }
}

//! What a ledger knows, and the steps that all of its rules share.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{
    changes::{Changes, Journal},
    facts::Facts,
    usage::Usages,
};
use crate::domain::{
    Cause, EventData, EventKind, Fingerprint, Id, Item, Key, Lane, Line, Listing, Mint, NewEvent,
    Order, OrderDetails, Policy, Problem, Reference, Restock, Sale, SaleId, SaleState, Sku, Time,
    Units,
};

#[derive(Debug)]
pub struct Ledger {
    pub(super) now: Time,
    pub(super) policy: Policy,
    pub(super) mint: Mint,
    pub(super) items: HashMap<Sku, Item>,
    pub(super) sales: HashMap<SaleId, Sale>,
    pub(super) orders: HashMap<Id, Arc<Order>>,
    pub(super) keys: HashMap<Fingerprint, Id>,
    pub(super) returning_buyers: HashSet<i64>,
    pub(super) usages: Usages,
    pub(super) used_references: HashSet<Reference>,
    pub(super) restocks: HashMap<(Sku, Key), Restock>,
    /// How each item's unsold units changed from some time until this batch, stocktakes aside.
    pub(super) earlier_flows: HashMap<(Sku, Time), i64>,
    /// The same within this batch.
    pub(super) flows: HashMap<Sku, i64>,
    pub(super) journal: Journal,
}

/// What an item has for the next order.
#[derive(Debug, Clone, Copy)]
pub struct Supply {
    pub units: i64,
    pub lane: Lane,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Pile {
    Available,
    Held,
    Sold,
}

impl Ledger {
    /// `random` keeps this batch's ids apart from those of any other made in the same microsecond.
    pub fn new(facts: Facts, policy: Policy, random: u64) -> Self {
        let orders = facts.orders.iter();
        let keys = orders.filter_map(|o| Some((Fingerprint::of(&o.buyer, o.key.as_ref()?), o.id)));
        Self {
            now: facts.now,
            policy,
            mint: Mint::new(facts.now, random),
            keys: keys.collect(),
            usages: Usages::new(&facts),
            items: facts.items.into_iter().map(|item| (item.sku.clone(), item)).collect(),
            sales: facts.sales.into_iter().map(|sale| (sale.id.clone(), sale)).collect(),
            returning_buyers: facts.returning_buyers.into_iter().collect(),
            orders: facts.orders.into_iter().map(|order| (order.id, Arc::new(order))).collect(),
            used_references: facts.used_references.into_iter().collect(),
            restocks: (facts.restocks.into_iter())
                .map(|restock| ((restock.sku.clone(), restock.key.clone()), restock))
                .collect(),
            earlier_flows: (facts.flows.into_iter())
                .map(|flow| ((flow.sku, flow.since), flow.units))
                .collect(),
            flows: HashMap::default(),
            journal: Journal::default(),
        }
    }

    /// Ends the batch. The ledger can still be read, but must decide nothing more.
    pub fn take_changes(&mut self) -> Changes {
        let usage = std::mem::take(&mut self.usages).changes();
        std::mem::take(&mut self.journal).into_changes(self.now, &self.items, &self.orders, usage)
    }

    pub fn now(&self) -> Time {
        self.now
    }

    pub fn sale(&self, id: &SaleId) -> Option<&Sale> {
        self.sales.get(id)
    }

    pub fn order(&self, id: Id) -> Result<&Arc<Order>, Problem> {
        self.orders.get(&id).ok_or_else(|| Problem::not_found("order"))
    }

    pub fn listing(&self, sku: &Sku) -> Option<Listing<'_>> {
        self.items.get(sku).map(|item| self.listing_of(item))
    }

    pub fn listings(&self) -> impl ExactSizeIterator<Item = Listing<'_>> {
        self.items.values().map(|item| self.listing_of(item))
    }

    pub fn supply(&self, sku: &Sku) -> Option<Supply> {
        let listing = self.listing(sku)?;
        let open = listing.state(self.now) == SaleState::Open;
        Some(Supply { units: if open { listing.available() } else { 0 }, lane: listing.lane() })
    }

    fn listing_of<'a>(&'a self, item: &'a Item) -> Listing<'a> {
        Listing { item, sale: item.sale.as_ref().and_then(|id| self.sale(id)) }
    }

    pub(super) fn item(&self, sku: &Sku) -> Result<&Item, Problem> {
        self.items.get(sku).ok_or_else(|| Problem::not_found("item"))
    }

    /// Moves an order's units between counts. Counts change only here and in a restock.
    pub(super) fn shift(
        &mut self,
        order: &Order,
        units: &Units,
        from: Pile,
        to: Pile,
        cause: Cause,
    ) {
        let change =
            |pile| units.quantity.get() * (i64::from(to == pile) - i64::from(from == pile));
        let (held, sold, sale) = (change(Pile::Held), change(Pile::Sold), order.sale.as_ref());
        if let Some(item) = self.items.get_mut(&units.sku) {
            let movement = self.journal.movement(&units.sku, sale, cause);
            movement.change(item, -sold, held, sold);
            movement.subjects.push(order.id);
        }
        if let Some(sale) = sale.and_then(|id| self.sales.get_mut(id)) {
            sale.held += held;
            sale.sold += sold;
        }
        if held + sold != 0 {
            self.usages.add(&order.buyer, sale, &units.sku, held + sold);
        }
        if sold != 0 {
            *self.flows.entry(units.sku.clone()).or_default() -= sold;
        }
    }

    pub(super) fn shift_all(&mut self, order: &Order, from: Pile, to: Pile, cause: Cause) {
        for line in &order.lines {
            self.shift(order, &line.units(), from, to, cause);
        }
    }

    pub(super) fn announce(&mut self, order: &Order, kind: EventKind) {
        self.announce_with(order, kind, |_| {});
    }

    /// `amend` gets the order's lines and total.
    pub(super) fn announce_with(
        &mut self,
        order: &Order,
        kind: EventKind,
        amend: impl FnOnce(&mut OrderDetails),
    ) {
        let (sale, lines) = (order.sale.clone(), order.lines.iter().map(Line::units).collect());
        let mut details = OrderDetails { sale, lines, amount: order.total, ..Default::default() };
        amend(&mut details);
        self.journal.events.push(NewEvent {
            kind,
            data: EventData::Order { order_id: order.id, details },
            test_sale: order.sale.as_ref().filter(|_| order.test).cloned(),
        });
    }
}

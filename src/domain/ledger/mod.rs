//! Decides a batch of commands on facts that were read beforehand.
//!
//! A [`Ledger`] starts from [`Facts`], takes commands one by one, each seeing what the earlier ones
//! did, and ends as the [`Changes`] to store. A command that is refused leaves it as it was, except
//! that a payment which bought nothing is kept, and a hold found overdue may expire.

mod buyer_token;
mod catalogue;
mod changes;
mod import;
mod lifecycle;
mod needs;
mod place;
mod refund;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use postgres_types::{FromSql, ToSql};

pub use changes::*;
pub use import::*;
pub use needs::Needs;

use super::{
    Buyer, Cause, Command, EventKind, Fingerprint, Id, Item, Key, Lane, Listing, Mint, Order,
    Policy, Problem, Reference, Restock, Sale, SaleId, SaleState, Sku, Time, Units, Verdict,
};

/// The answer to some [`Needs`], true at one instant.
#[derive(Debug, Clone)]
pub struct Facts {
    pub now: Time,
    pub items: Vec<Item>,
    pub sales: Vec<Sale>,
    pub orders: Vec<Order>,
    /// The prints of the buyers asked about who have ordered before, and perhaps of others.
    pub returning_buyers: Vec<i64>,
    pub usage: Vec<Usage>,
    pub used_references: Vec<Reference>,
    pub restocks: Vec<Restock>,
}

/// The units that a buyer has of one item within a sale or, with no `sku`, of the whole sale.
#[derive(Debug, Clone, ToSql, FromSql)]
#[postgres(name = "usage")]
pub struct Usage {
    pub buyer: Buyer,
    pub sale: Option<SaleId>,
    pub sku: Option<Sku>,
    pub units: i64,
    /// Summing took so many orders that a running total should be kept from now on.
    pub start_tally: bool,
}

type UsageKey = (Buyer, Option<SaleId>, Option<Sku>);

#[derive(Debug, Default)]
struct Tally {
    before: i64,
    change: i64,
    start: bool,
}

/// What an item offers to the next order.
#[derive(Debug, Clone, Copy)]
pub struct Offer {
    pub units: i64,
    pub lane: Lane,
}

#[derive(Debug)]
pub struct Ledger {
    now: Time,
    policy: Policy,
    mint: Mint,
    items: HashMap<Sku, Item>,
    sales: HashMap<SaleId, Sale>,
    orders: HashMap<Id, Arc<Order>>,
    keys: HashMap<Fingerprint, Id>,
    returning_buyers: HashSet<i64>,
    usage: HashMap<UsageKey, Tally>,
    used_references: HashSet<Reference>,
    restocks: HashMap<(Sku, Key), Restock>,
    /// Those who may have a stored tally, having ordered before this batch.
    known_buyers: HashSet<Buyer>,
    journal: Journal,
}

impl Ledger {
    /// `random` keeps this batch's ids apart from those of any other made in the same microsecond.
    pub fn new(facts: Facts, policy: Policy, random: u64) -> Self {
        let orders = facts.orders.iter();
        let keys = orders.filter_map(|o| Some((Fingerprint::of(&o.buyer, o.key.as_ref()?), o.id)));
        let usage = facts.usage.into_iter().map(|usage| {
            let tally = Tally { before: usage.units, change: 0, start: usage.start_tally };
            ((usage.buyer, usage.sale, usage.sku), tally)
        });
        let restocks = facts.restocks.into_iter();
        Self {
            now: facts.now,
            policy,
            mint: Mint::new(facts.now, random),
            items: facts.items.into_iter().map(|item| (item.sku.clone(), item)).collect(),
            sales: facts.sales.into_iter().map(|sale| (sale.id.clone(), sale)).collect(),
            keys: keys.collect(),
            known_buyers: facts.orders.iter().map(|order| order.buyer.clone()).collect(),
            returning_buyers: facts.returning_buyers.into_iter().collect(),
            orders: facts.orders.into_iter().map(|order| (order.id, Arc::new(order))).collect(),
            usage: usage.collect(),
            used_references: facts.used_references.into_iter().collect(),
            restocks: restocks.map(|r| ((r.sku.clone(), r.key.clone()), r)).collect(),
            journal: Journal::default(),
        }
    }

    pub fn decide(&mut self, command: &Command) -> Verdict {
        match command {
            Command::Place(placement) => self.place(placement),
            Command::Change(id, change) => self.change(*id, change),
            Command::Restock(restocking) => self.restock(restocking),
        }
    }

    pub fn decide_all(&mut self, commands: &[&Command]) -> Vec<Verdict> {
        self.orders.reserve(commands.len());
        self.keys.reserve(commands.len());
        self.usage.reserve(commands.len());
        let decide = |(command, rank): (&&Command, u32)| {
            self.mint.seek(rank);
            self.decide(command)
        };
        commands.iter().zip(ranks(commands)).map(decide).collect()
    }

    pub fn now(&self) -> Time {
        self.now
    }

    pub fn sale(&self, id: &SaleId) -> Option<&Sale> {
        self.sales.get(id)
    }

    pub fn listing(&self, sku: &Sku) -> Option<Listing<'_>> {
        let item = self.items.get(sku)?;
        Some(Listing { item, sale: item.sale.as_ref().and_then(|id| self.sale(id)) })
    }

    pub fn offer(&self, sku: &Sku) -> Option<Offer> {
        let listing = self.listing(sku)?;
        let open = listing.state(self.now) == SaleState::Open;
        Some(Offer { units: if open { listing.available() } else { 0 }, lane: listing.lane() })
    }

    fn used(&self, buyer: &Buyer, sale: Option<&SaleId>, sku: Option<&Sku>) -> i64 {
        let key = (buyer.clone(), sale.cloned(), sku.cloned());
        self.usage.get(&key).map_or(0, |tally| tally.before + tally.change)
    }

    /// Moves an order's units between counts. Every count, and the journal, changes only here and
    /// in a restock.
    fn shift(&mut self, order: &Order, units: &Units, from: Pile, to: Pile, cause: Cause) {
        let change =
            |pile| units.quantity.get() * (i64::from(to == pile) - i64::from(from == pile));
        let (held, sold) = (change(Pile::Held), change(Pile::Sold));
        let taken = held + sold;
        if let Some(item) = self.items.get_mut(&units.sku) {
            item.available -= taken;
            item.held += held;
            item.sold += sold;
        }
        if let Some(sale) = order.sale.as_ref().and_then(|id| self.sales.get_mut(id)) {
            sale.held += held;
            sale.sold += sold;
        }
        if taken != 0 {
            let whole_sale = order.sale.as_ref().map(|_| None);
            for sku in [Some(units.sku.clone())].into_iter().chain(whole_sale) {
                let key = (order.buyer.clone(), order.sale.clone(), sku);
                self.usage.entry(key).or_default().change += taken;
            }
        }
        let movement = self.journal.movement(&units.sku, order.sale.as_ref(), cause);
        movement.available -= taken;
        movement.held += held;
        movement.sold += sold;
        movement.subjects.push(order.id);
    }

    fn shift_all(&mut self, order: &Order, from: Pile, to: Pile, cause: Cause) {
        for line in &order.lines {
            self.shift(order, &line.units(), from, to, cause);
        }
    }

    fn announce(&mut self, order: &Order, kind: EventKind, subject: Id) {
        self.journal.event(order.sale.as_ref().filter(|_| order.test), kind, subject);
    }

    fn item(&self, sku: &Sku) -> Result<&Item, Problem> {
        self.items.get(sku).ok_or_else(|| Problem::not_found("item"))
    }
}

/// New orders are stored in the order of their fingerprints. If their ids rise in that order too,
/// each joins the end of the indexes on ids, at half the cost. One buyer's keep their own order.
fn ranks(commands: &[&Command]) -> Vec<u32> {
    let print = |command: &&Command| match command {
        Command::Place(placement) => placement.fingerprint.buyer,
        _ => i64::MIN,
    };
    let mut sorted: Vec<_> = commands.iter().map(print).zip(0_usize..).collect();
    sorted.sort_unstable();
    let mut ranks = vec![0; sorted.len()];
    sorted.into_iter().zip(0..).for_each(|((_, index), rank)| ranks[index] = rank);
    ranks
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Pile {
    Available,
    Held,
    Sold,
}

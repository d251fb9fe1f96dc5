//! Routes commands, and keeps a `StockActor` for each item in demand.

use std::{rc::Rc, sync::Arc, time::Duration};

use actix::{Actor, Addr, AsyncContext, Context, Handler};
use foldhash::HashMap;

use super::{
    checker::Checker,
    pending::PendingCommand,
    respawn::{Respawning, message},
    stock::{Join, Lease, StockActor},
    writer::{Group, WriterPool},
};
use crate::{
    domain::{Command, Lane, Problem, Sku},
    metrics::Metrics,
    postgres::Store,
};

/// An actor that got no order in one whole period stops.
const IDLE_PERIOD: Duration = Duration::from_secs(30);

pub struct Registry {
    pub(super) items: HashMap<Sku, Entry>,
    max_items: usize,
    crew: Rc<Crew>,
    metrics: Arc<Metrics>,
}

/// Whom the stock actors hand their work to.
pub struct Crew {
    pub writers: WriterPool,
    pub checker: Respawning<Checker>,
}

/// Dropping an entry stops its actor.
pub struct Entry {
    pub actor: Addr<StockActor>,
    lease: Lease,
    recently_used: bool,
}

pub struct Arrivals(pub Vec<PendingCommand>);
message!(Arrivals);

/// The SKU names no item, and nobody is waiting on it.
pub struct Unknown(pub Sku);
message!(Unknown);

impl Registry {
    pub fn new(store: &Store, writers: usize, max_items: usize, metrics: &Arc<Metrics>) -> Self {
        let reader = store.clone();
        let crew = Rc::new(Crew {
            writers: WriterPool::new(store, writers, metrics),
            checker: Respawning::new(move || Checker::new(reader.clone())),
        });
        Self { items: HashMap::default(), max_items, crew, metrics: metrics.clone() }
    }

    fn hand_over(&mut self, sku: Sku, commands: Vec<PendingCommand>, registry: &Context<Self>) {
        if !self.items.get(&sku).is_some_and(|entry| entry.actor.connected()) {
            if self.items.len() >= self.max_items {
                self.items.retain(|_, entry| entry.lease.is_shared() && entry.actor.connected());
            }
            if self.items.len() >= self.max_items {
                return commands
                    .into_iter()
                    .for_each(|late| late.answer(Err(Problem::overloaded())));
            }
            let actor = StockActor::new(sku.clone(), self.crew.clone(), registry.address()).start();
            let entry = Entry { actor, lease: Lease::default(), recently_used: true };
            self.items.insert(sku.clone(), entry);
            self.count();
        }
        if let Some(entry) = self.items.get_mut(&sku) {
            entry.recently_used = true;
            entry.actor.do_send(Join { commands, lease: entry.lease.clone() });
        }
    }

    fn count(&self) {
        self.metrics.live_actors.set(self.items.len() as i64);
    }
}

impl Actor for Registry {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        context.run_interval(IDLE_PERIOD, |registry, _| {
            let keep = |entry: &mut Entry| {
                std::mem::take(&mut entry.recently_used) || entry.lease.is_shared()
            };
            registry.items.retain(|_, entry| keep(entry));
            registry.items.shrink_to_fit();
            registry.count();
        });
    }
}

impl Handler<Arrivals> for Registry {
    type Result = ();

    fn handle(&mut self, Arrivals(commands): Arrivals, context: &mut Context<Self>) {
        let mut lines: HashMap<Sku, Vec<PendingCommand>> = HashMap::default();
        for pending in commands {
            let lane = match &*pending.command {
                Command::Place(placement) => {
                    lines.entry(placement.lines[0].sku.clone()).or_default().push(pending);
                    continue;
                }
                Command::Change(order, _) => order.lane(),
                Command::Restock(restocking) => Lane::of(&restocking.sku),
            };
            self.crew.writers.of(lane).send(Group { commands: vec![pending], reservation: None });
        }
        for (sku, commands) in lines {
            self.hand_over(sku, commands, context);
        }
    }
}

impl Handler<Unknown> for Registry {
    type Result = ();

    fn handle(&mut self, Unknown(sku): Unknown, _: &mut Context<Self>) {
        if self.items.get(&sku).is_some_and(|entry| !entry.lease.is_shared()) {
            self.items.remove(&sku);
            self.count();
        }
    }
}

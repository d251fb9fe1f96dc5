//! Routes commands, and keeps a `StockActor` for each item in demand.

use std::{rc::Rc, sync::Arc, time::Duration};

use actix::{Actor, Addr, AsyncContext, Context, Handler};
use foldhash::HashMap;

use super::{
    group::Group,
    pending::PendingCommand,
    respawn::message,
    stock::{Deciders, Join, Lease, StockActor, Unknown},
};
use crate::{
    domain::{Adjustment, Command, Lane, Restocking, Sku},
    metrics::Metrics,
};

/// An actor that got no order in one whole period stops.
const IDLE_PERIOD: Duration = Duration::from_secs(30);

pub struct Registry {
    pub(super) items: HashMap<Sku, Entry>,
    max_items: usize,
    deciders: Rc<Deciders>,
    metrics: Arc<Metrics>,
}

/// Dropping an entry stops its actor.
pub struct Entry {
    pub actor: Addr<StockActor>,
    lease: Lease,
    recently_used: bool,
}

pub struct Arrivals(pub Vec<PendingCommand>);
message!(Arrivals);

impl Registry {
    pub fn new(deciders: Deciders, max_items: usize, metrics: &Arc<Metrics>) -> Self {
        Self {
            items: HashMap::default(),
            max_items,
            deciders: Rc::new(deciders),
            metrics: metrics.clone(),
        }
    }

    fn hand_over(&mut self, sku: Sku, commands: Vec<PendingCommand>, registry: &Context<Self>) {
        if !self.items.get(&sku).is_some_and(|entry| entry.actor.connected()) {
            if self.items.len() >= self.max_items {
                self.items.retain(|_, entry| entry.lease.is_shared() && entry.actor.connected());
            }
            if self.items.len() >= self.max_items {
                return commands.into_iter().for_each(PendingCommand::give_up);
            }
            let actor =
                StockActor::new(sku.clone(), self.deciders.clone(), registry.address().recipient())
                    .start();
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
            let writers = &self.deciders.writers;
            let writer = match &*pending.command {
                Command::Place(placement) => {
                    lines.entry(placement.lines[0].sku.clone()).or_default().push(pending);
                    continue;
                }
                Command::Change(order, _) => writers.of(order.lane()),
                // It sums the item's history since then.
                Command::Restock(Restocking {
                    adjustment: Adjustment::Count { as_of: Some(_), .. },
                    ..
                }) => writers.for_slow_work(),
                Command::Restock(restocking) => writers.of(Lane::of(&restocking.sku)),
            };
            writer.send(Group::of(pending));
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

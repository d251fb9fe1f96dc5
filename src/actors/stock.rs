//! One item's actor: it puts that item's orders in line, and drives its [`Gate`].

use std::{rc::Rc, sync::Arc};

use actix::{Actor, AsyncContext, Context, Handler, Recipient};

use super::{
    checker::Checker,
    gate::{Gate, Route},
    group::Group,
    pending::{GROUP_WEIGHT, PendingCommand},
    receipt::{Receipt, Report},
    respawn::{Respawning, message},
    writer::WriterPool,
};
use crate::{
    domain::{Lane, Sku},
    metrics::Metrics,
    postgres::Store,
};

pub struct StockActor {
    sku: Sku,
    gate: Gate<PendingCommand>,
    /// Fixed once the item is known, because one writer's queue is what keeps orders in order.
    lane: Option<Lane>,
    lease: Option<Lease>,
    /// Groups that are with a writer or the checker.
    groups_out: usize,
    pub(super) deciders: Rc<Deciders>,
    registry: Recipient<Unknown>,
}

/// Shared while an actor has work, so that the registry does not replace it and split its line.
#[derive(Clone, Default)]
pub struct Lease(Arc<()>);

impl Lease {
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

pub struct Join {
    pub commands: Vec<PendingCommand>,
    pub lease: Lease,
}
message!(Join);

/// The SKU names no item, and nobody is waiting on it.
pub struct Unknown(pub Sku);
message!(Unknown);

/// Whom the stock actors hand their work to.
pub struct Deciders {
    pub writers: WriterPool,
    pub checker: Respawning<Checker>,
}

impl Deciders {
    pub fn new(store: &Store, writers: usize, most_parked: usize, metrics: &Arc<Metrics>) -> Self {
        let reader = store.clone();
        Self {
            writers: WriterPool::new(store, writers, most_parked, metrics),
            checker: Respawning::new(move || Checker::new(reader.clone())),
        }
    }
}

impl StockActor {
    pub fn new(sku: Sku, deciders: Rc<Deciders>, registry: Recipient<Unknown>) -> Self {
        Self {
            sku,
            gate: Gate::default(),
            lane: None,
            lease: None,
            groups_out: 0,
            deciders,
            registry,
        }
    }

    fn advance(&mut self, context: &Context<Self>) {
        while let Some(route) = self.gate.next(GROUP_WEIGHT) {
            match route {
                Route::Write { claims, units } => self.write(claims, units, context),
                Route::Check(commands) => {
                    let receipt = Some(self.receipt(true, 0, context));
                    self.deciders.checker.send(Group { commands, receipt });
                }
            }
        }
        if self.groups_out == 0 {
            self.lease = None;
            if self.lane.is_none() {
                self.registry.do_send(Unknown(self.sku.clone()));
            }
        }
    }

    fn write(&mut self, commands: Vec<PendingCommand>, units: i64, context: &Context<Self>) {
        let receipt = Some(self.receipt(false, units, context));
        let lane = self.lane.unwrap_or_else(|| Lane::of(&self.sku));
        self.deciders.writers.of(lane).send(Group { commands, receipt });
    }

    fn receipt(&mut self, was_check: bool, units: i64, context: &Context<Self>) -> Receipt {
        self.groups_out += 1;
        Receipt::new(self.sku.clone(), context.address().recipient(), was_check, units)
    }
}

impl Actor for StockActor {
    type Context = Context<Self>;
}

impl Handler<Join> for StockActor {
    type Result = ();

    fn handle(&mut self, Join { commands, lease }: Join, context: &mut Context<Self>) {
        self.lease = Some(lease);
        self.gate.join(commands);
        self.advance(context);
    }
}

impl Handler<Report> for StockActor {
    type Result = ();

    fn handle(&mut self, report: Report, context: &mut Context<Self>) {
        self.groups_out -= 1;
        self.lane = self.lane.or(report.lane);
        if report.was_check {
            self.gate.checked(report.offered, report.units);
            if !report.survivors.is_empty() {
                self.write(report.survivors, report.units, context);
            }
        } else {
            self.gate.settled(report.offered, report.units);
        }
        self.advance(context);
    }
}

//! One item's actor: it puts that item's orders in line, and drives its [`Gate`].

use std::{rc::Rc, sync::Arc};

use actix::{Actor, Addr, AsyncContext, Context, Handler};

use super::{
    GROUP_WEIGHT,
    gate::{Gate, Route},
    pending::PendingCommand,
    registry::{Crew, Registry, Unknown},
    respawn::message,
    writer::Group,
};
use crate::domain::{Lane, Ledger, Offer, Sku};

pub struct StockActor {
    sku: Sku,
    gate: Gate<PendingCommand>,
    /// Fixed once the item is known, because one writer's queue is what keeps orders in order.
    lane: Option<Lane>,
    lease: Option<Lease>,
    /// Groups that are with a writer or the checker.
    groups_out: usize,
    pub(super) crew: Rc<Crew>,
    registry: Addr<Registry>,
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

/// What became of a group.
pub struct Report {
    was_check: bool,
    offer: Option<Offer>,
    /// After a write, the units that were reserved; after a check, those that `survivors` claim.
    units: i64,
    survivors: Vec<PendingCommand>,
}
message!(Report);

/// Goes out with a group, and reports back when dropped: whatever happens, a panic included.
pub struct Receipt {
    sku: Sku,
    actor: Addr<StockActor>,
    report: Option<Report>,
}

impl Receipt {
    /// Notes what the item offers now.
    pub fn observe(&mut self, ledger: &Ledger) {
        if let Some(report) = &mut self.report {
            report.offer = ledger.offer(&self.sku);
        }
    }

    /// Hands back a command that a check could not refuse.
    pub fn pass(&mut self, pending: PendingCommand, units: i64) {
        if let Some(report) = &mut self.report {
            report.units += units;
            report.survivors.push(pending);
        }
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        if let Some(report) = self.report.take() {
            self.actor.do_send(report);
        }
    }
}

impl StockActor {
    pub fn new(sku: Sku, crew: Rc<Crew>, registry: Addr<Registry>) -> Self {
        Self { sku, gate: Gate::default(), lane: None, lease: None, groups_out: 0, crew, registry }
    }

    fn advance(&mut self, context: &Context<Self>) {
        while let Some(route) = self.gate.next(GROUP_WEIGHT) {
            match route {
                Route::Write { claims, units } => self.write(claims, units, context),
                Route::Check(commands) => {
                    let receipt = self.receipt(true, 0, context);
                    self.crew.checker.send(super::checker::Check { commands, receipt });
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
        let reservation = Some(self.receipt(false, units, context));
        let lane = self.lane.unwrap_or_else(|| Lane::of(&self.sku));
        self.crew.writers.of(lane).send(Group { commands, reservation });
    }

    fn receipt(&mut self, was_check: bool, units: i64, context: &Context<Self>) -> Receipt {
        self.groups_out += 1;
        let report = Report { was_check, offer: None, units, survivors: Vec::new() };
        Receipt { sku: self.sku.clone(), actor: context.address(), report: Some(report) }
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
        self.lane = self.lane.or(report.offer.map(|offer| offer.lane));
        let offered = report.offer.map(|offer| offer.units);
        if report.was_check {
            self.gate.checked(offered, report.units);
            if !report.survivors.is_empty() {
                self.write(report.survivors, report.units, context);
            }
        } else {
            self.gate.settled(offered, report.units);
        }
        self.advance(context);
    }
}

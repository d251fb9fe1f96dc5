//! How a `StockActor` hears what became of the groups that it sent out.

use actix::Recipient;

use super::{pending::PendingCommand, respawn::message};
use crate::domain::{Ledger, Sku, Supply};

pub struct Report {
    pub was_check: bool,
    pub supply: Option<Supply>,
    /// After a write, the units that were reserved; after a check, those that `survivors` claim.
    pub units: i64,
    pub survivors: Vec<PendingCommand>,
}
message!(Report);

/// Goes out with a group, and reports back when dropped: whatever happens, a panic included.
pub struct Receipt {
    sku: Sku,
    actor: Recipient<Report>,
    report: Option<Report>,
}

impl Receipt {
    pub fn new(sku: Sku, actor: Recipient<Report>, was_check: bool, units: i64) -> Self {
        Self {
            sku,
            actor,
            report: Some(Report { was_check, supply: None, units, survivors: Vec::new() }),
        }
    }

    /// Notes what the item has now.
    pub fn observe(&mut self, ledger: &Ledger) {
        if let Some(report) = &mut self.report {
            report.supply = ledger.supply(&self.sku);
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

//! How a `StockActor` hears what became of the groups that it sent out.

use actix::Recipient;

use super::{pending::PendingCommand, respawn::message};
use crate::domain::{Lane, Ledger, MAX_UNITS, Sku};

pub struct Report {
    pub was_check: bool,
    /// The units that the gate may let through from now on, if there is news of that.
    pub offered: Option<i64>,
    /// Known once the item has been found.
    pub lane: Option<Lane>,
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
            report: Some(Report {
                was_check,
                offered: None,
                lane: None,
                units,
                survivors: Vec::new(),
            }),
        }
    }

    /// Notes what the item has now.
    pub fn observe(&mut self, ledger: &Ledger) {
        if let Some(report) = &mut self.report {
            let supply = ledger.supply(&self.sku);
            report.offered = Some(supply.map_or(0, |supply| supply.units));
            report.lane = supply.map(|supply| supply.lane);
        }
    }

    /// Lets all who wait at the gate follow the group, until the item is next heard of.
    pub fn open_gate(&mut self) {
        if let Some(report) = &mut self.report {
            report.offered = Some(MAX_UNITS);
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

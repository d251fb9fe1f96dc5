//! The load generator behind `stockade rehearse` and the benchmarks.
//!
//! It runs on one thread and does little more than the system calls, so that it leaves the machine
//! to the server.

mod connection;
mod report;

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    time::Duration,
};

use futures_util::{StreamExt, stream::FuturesUnordered};
use hdrhistogram::Histogram;
use tokio::time::Instant;

pub use connection::{Connection, Response, Target};
pub use report::Report;

#[derive(Debug, Clone, Copy)]
pub struct Load {
    pub connections: usize,
    /// It ends after this long or this many visits, whichever is first.
    pub duration: Duration,
    pub visits: u64,
    /// Visits begin at this rate a second, however slow the answers, and latency counts from when
    /// each was due, the timer's own millisecond included. Without it, each follows the last on its connection.
    pub rate: Option<f64>,
}

impl Load {
    pub fn lasting(duration: Duration, connections: usize) -> Self {
        Self { connections, duration, visits: u64::MAX, rate: None }
    }

    /// Calls `visit` with a free connection and the visit's number, from 0. Connections are shared
    /// out among the targets, and opened before the clock starts.
    pub async fn run(
        self,
        targets: &[Target],
        visit: impl AsyncFn(&mut Connection<'_>, u64),
    ) -> std::io::Result<Report> {
        let latency = Histogram::new(3).expect("three significant digits are supported");
        let report =
            RefCell::new(Report { elapsed: Duration::ZERO, latency, statuses: BTreeMap::new() });
        let mut connections = Vec::new();
        for target in targets.iter().cycle().take(self.connections) {
            connections.push(Connection::open(target, &report).await?);
        }

        let (started, next, visit) = (Instant::now(), &Cell::new(0), &visit);
        let keep_visiting = async |connection: &mut Connection<'_>| {
            while next.get() < self.visits && started.elapsed() < self.duration {
                let number = next.replace(next.get() + 1);
                if let Some(rate) = self.rate {
                    let due = Duration::from_secs_f64(number as f64 / rate);
                    if due >= self.duration {
                        break;
                    }
                    if due > started.elapsed() {
                        tokio::time::sleep_until(started + due).await;
                    }
                    connection.waiting_since = Some(started + due);
                }
                visit(connection, number).await;
            }
        };
        let visitors: FuturesUnordered<_> = connections.iter_mut().map(keep_visiting).collect();
        tokio::task::coop::unconstrained(visitors.count()).await;
        let elapsed = started.elapsed();
        drop(connections);
        Ok(Report { elapsed, ..report.into_inner() })
    }
}

//! The path of a command, from an HTTP worker to its commit and back.
//!
//! ```text
//! Desk ──> Registry ──> StockActor ──────────> OrderWriter ──> PostgreSQL
//! (one per    │             └──> Checker ──┘       ^
//!  worker)    └──── confirm, cancel, restock ──────┘
//! ```
//!
//! The actors share one thread of their own: they do a microsecond of work per order, less than it
//! costs to wake another thread. Work reaches that thread, and leaves it, in groups.

mod checker;
mod desk;
mod registry;
mod respawn;
mod stock;
mod sweep;
#[cfg(test)]
mod tests;
mod ticket;
mod writer;

use std::sync::Arc;

use actix::{Actor, Addr, Arbiter};
use serde::Deserialize;
use tokio::sync::{Semaphore, oneshot, watch};

pub use desk::Desk;

use crate::{
    domain::Policy,
    metrics::Metrics,
    store::{Database, Store},
};
use registry::Registry;

/// The most that one message to a writer or the checker carries, by `Command::weight`.
const GROUP_WEIGHT: usize = 1024;
/// A batch stops taking groups at this weight. It then holds its locks for about 20 ms.
const BATCH_WEIGHT: usize = 4096;

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub waiting_orders: u32,
    pub waiting_changes: u32,
    pub live_items: usize,
}

/// A handle on the actors, for any thread.
#[derive(Clone)]
pub struct Engine {
    registry: Addr<Registry>,
    room: Arc<Room>,
    feed_head: watch::Receiver<i64>,
    metrics: Arc<Metrics>,
}

/// Mailboxes are unbounded, so every command carries a permit from here instead. Orders have a
/// room apart, and cannot crowd out the commands that finish them.
struct Room {
    limits: Limits,
    orders: Arc<Semaphore>,
    changes: Arc<Semaphore>,
}

/// Owns the actors' thread.
pub struct EngineThread {
    arbiter: Arbiter,
    room: Arc<Room>,
}

impl Engine {
    pub async fn start(
        database: Database,
        policy: Policy,
        writers: usize,
        limits: Limits,
        metrics: Arc<Metrics>,
    ) -> anyhow::Result<(Self, EngineThread)> {
        let permits = |count: u32| Arc::new(Semaphore::new(count as usize));
        let room = Arc::new(Room {
            limits,
            orders: permits(limits.waiting_orders),
            changes: permits(limits.waiting_changes),
        });
        let thread = EngineThread { arbiter: Arbiter::new(), room: room.clone() };
        let (started, engine) = oneshot::channel();
        thread.arbiter.spawn_fn(move || {
            // Beyond the writers' own: the checker's and the feed's, and the expiry sweep's.
            let store = Store::new(&database, policy, 2, writers + 1);
            let registry = Registry::new(&store, writers, limits.live_items, &metrics).start();
            let (head, feed_head) = watch::channel(0);
            let engine = Engine { registry, room, feed_head, metrics };
            sweep::start(store, engine.clone(), head);
            drop(started.send(engine));
        });
        Ok((engine.await?, thread))
    }

    /// The last position of the event feed, a tenth of a second old at most.
    pub fn feed_head(&self) -> watch::Receiver<i64> {
        self.feed_head.clone()
    }

    /// The orders and the other commands that are waiting for a verdict, by weight.
    pub fn queue_depths(&self) -> (usize, usize) {
        let Room { limits, orders, changes } = &*self.room;
        (
            limits.waiting_orders as usize - orders.available_permits(),
            limits.waiting_changes as usize - changes.available_permits(),
        )
    }

    pub fn is_running(&self) -> bool {
        self.registry.connected()
    }
}

impl EngineThread {
    /// Lets every command that was admitted reach its verdict, for up to `patience`, then stops.
    pub async fn drain(self, patience: std::time::Duration) {
        let Room { limits, orders, changes } = &*self.room;
        let emptied = futures_util::future::join(
            orders.acquire_many(limits.waiting_orders),
            changes.acquire_many(limits.waiting_changes),
        );
        if tokio::time::timeout(patience, emptied).await.is_err() {
            log::warn!("stopping with commands still undecided; their callers can retry");
        }
        self.arbiter.stop();
    }
}

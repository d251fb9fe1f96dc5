//! The path of a command, from an HTTP worker to its commit and back.
//!
//! ```text
//! CommandSender ──> Registry ──> StockActor ──────────> OrderWriter ──> PostgreSQL
//! (one per    │             └──> Checker ──┘       ^
//!  worker)    └──── confirm, cancel, restock ──────┘
//! ```
//!
//! The actors share one thread: they do less work per order than it costs to wake another. Work
//! reaches that thread, and leaves it, in groups.

mod checker;
mod gate;
mod pending;
mod registry;
mod respawn;
mod sender;
mod stock;
mod sweep;
#[cfg(test)]
mod tests;
mod writer;

use std::sync::{Arc, Mutex};

use actix::{Addr, Arbiter, Context};
use serde::Deserialize;
use tokio::sync::{Semaphore, oneshot, watch};

pub use sender::CommandSender;

use crate::{
    domain::Policy,
    metrics::Metrics,
    postgres::{Database, Store},
};
use registry::Registry;

/// The most that one message to a writer or the checker carries, by `Command::weight`.
const GROUP_WEIGHT: usize = 1024;
/// A batch stops taking groups at this weight, which bounds how long it holds its locks.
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
    permits: Arc<Permits>,
    feed_head: watch::Receiver<i64>,
    metrics: Arc<Metrics>,
    unstarted: Arc<Mutex<Option<Start>>>,
}

/// Starts the actors on the thread that calls it.
type Start = Box<dyn FnOnce(&Engine) + Send>;

/// Mailboxes are unbounded, so every command carries a permit from here instead. Orders have a
/// room apart, and cannot crowd out the commands that finish them.
struct Permits {
    limits: Limits,
    orders: Arc<Semaphore>,
    changes: Arc<Semaphore>,
}

impl Engine {
    /// The actors start on the thread that first opens a [`CommandSender`], or calls [`Engine::start_here`].
    pub fn new(
        database: Database,
        policy: Policy,
        writers: usize,
        limits: Limits,
        metrics: Arc<Metrics>,
    ) -> Self {
        let semaphore = |count: u32| Arc::new(Semaphore::new(count as usize));
        let permits = Arc::new(Permits {
            limits,
            orders: semaphore(limits.waiting_orders),
            changes: semaphore(limits.waiting_changes),
        });
        let (registry, mailbox) = actix::dev::channel::channel(0);
        let (head, feed_head) = watch::channel(0);
        let start = move |engine: &Engine| {
            // Beyond the writers' own: the checker's and the feed's, and the expiry sweep's.
            let store = Store::new(&database, policy, 2, writers + 1);
            actix::spawn(store.clone().warm_up());
            let registry = Registry::new(&store, writers, limits.live_items, &engine.metrics);
            Context::with_receiver(mailbox).run(registry);
            sweep::start(store, engine.clone(), head);
        };
        let unstarted = Arc::new(Mutex::new(Some(Box::new(start) as Start)));
        Self { registry: Addr::new(registry), permits, feed_head, metrics, unstarted }
    }

    /// Starts the actors on this thread, unless they have started.
    pub fn start_here(&self) {
        let start = self.unstarted.lock().ok().and_then(|mut start| start.take());
        if let Some(start) = start {
            start(self);
        }
    }

    /// Starts the actors on a new thread, which runs until it is stopped.
    pub async fn start_apart(&self) -> Arbiter {
        let (arbiter, engine) = (Arbiter::new(), self.clone());
        let (started, wait) = oneshot::channel::<()>();
        arbiter.spawn_fn(move || {
            engine.start_here();
            drop(started);
        });
        wait.await.ok();
        arbiter
    }

    /// The last position of the event feed, a tenth of a second old at most.
    pub fn feed_head(&self) -> watch::Receiver<i64> {
        self.feed_head.clone()
    }

    /// The orders and the other commands that are waiting for a verdict, by weight.
    pub fn queue_depths(&self) -> (usize, usize) {
        let Permits { limits, orders, changes } = &*self.permits;
        (
            limits.waiting_orders as usize - orders.available_permits(),
            limits.waiting_changes as usize - changes.available_permits(),
        )
    }

    pub fn is_running(&self) -> bool {
        self.registry.connected()
    }
}

//! Starts the actors.

use std::sync::{Arc, Mutex};

use actix::{Addr, Arbiter, Context};
use tokio::sync::{oneshot, watch};

use super::{
    registry::Registry,
    sender::{CommandSender, Limits, Permits},
    stock::Deciders,
    sweep,
};
use crate::{metrics::Metrics, postgres::Store};

/// A handle on the actors, for any thread.
#[derive(Clone)]
pub struct Engine {
    pub(super) registry: Addr<Registry>,
    permits: Arc<Permits>,
    feed_head: watch::Receiver<i64>,
    unstarted: Arc<Mutex<Option<Start>>>,
}

/// Starts the actors on the thread that calls it.
type Start = Box<dyn FnOnce(&Engine) + Send>;

impl Engine {
    /// The actors start on the thread that first calls [`Engine::sender`], unless they are started
    /// apart.
    pub fn new(store: &Store, writers: usize, limits: Limits, metrics: Arc<Metrics>) -> Self {
        let (registry, mailbox) = actix::dev::channel::channel(0);
        let (head, feed_head) = watch::channel(0);
        let store = store.for_orders();
        let start = move |engine: &Engine| {
            actix::spawn(store.clone().warm_up());
            // However many callers wait for a lock, those of other items can still get in line.
            let most_parked = limits.waiting_orders.min(limits.waiting_changes) as usize / 2;
            let deciders = Deciders::new(&store, writers, most_parked / (writers + 1), &metrics);
            Context::with_receiver(mailbox).run(Registry::new(
                deciders,
                limits.live_items,
                &metrics,
            ));
            sweep::start(store, engine.sender(), limits, metrics, head);
        };
        Self {
            registry: Addr::new(registry),
            permits: Arc::new(Permits::new(limits)),
            feed_head,
            unstarted: Arc::new(Mutex::new(Some(Box::new(start)))),
        }
    }

    /// A way to the actors for the thread that calls this.
    pub fn sender(&self) -> CommandSender {
        self.start_here();
        CommandSender::new(self.registry.clone(), self.permits.clone())
    }

    fn start_here(&self) {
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
        self.permits.in_use()
    }

    pub fn is_running(&self) -> bool {
        self.registry.connected()
    }
}

//! A pool for each kind of work, so that a flood of one kind cannot keep another out.

use std::{
    num::NonZeroU8,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use deadpool_postgres::{Pool, PoolError};
use serde::Deserialize;
use tokio::{
    runtime::Handle,
    sync::{Semaphore, watch},
    time::{sleep, timeout},
};
use tokio_postgres::error::SqlState;

use super::{
    Client, Database,
    client::{Loan, Server},
};
use crate::postgres::error::{Error, Result};

/// How long to wait for a connection that is in use.
const WAIT: Duration = Duration::from_secs(2);
const LONG_WAIT: Duration = Duration::from_secs(10);
/// How long to make do with the connections that there are, before asking the server for more.
const SHORTAGE: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DatabaseSettings {
    pub writers: NonZeroU8,
    pub readers: NonZeroU8,
    pub unlock_before_flush: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Batches, checks, sweeps and `/readyz`.
    Orders,
    /// The shop's and the buyers' requests, other than commands.
    LookUps,
    OperatorReads,
    Edits,
    /// Webhooks, and the cache of sales.
    Background,
    /// One audit at a time. Like the next, it is closed after use, which frees its memory.
    Audit,
    /// One import, erasure or deletion at a time.
    Bulk,
}

pub struct Pools {
    /// By [`Purpose`].
    pools: [Pool; 7],
    orders_driver: watch::Sender<Handle>,
    server: Arc<Server>,
    shortage: Mutex<Option<Shortage>>,
}

/// The server has refused a connection for having too many. All work then shares the orders' pool,
/// where all else takes turns at one connection.
#[derive(Clone)]
struct Shortage {
    until: Instant,
    connections: Arc<Semaphore>,
    others_turn: Arc<Semaphore>,
    /// Audits and bulk work keep a connection for long, so they run only if one can be spared.
    long_turn: Arc<Semaphore>,
}

impl Pools {
    /// Connects on demand. The connections are driven by the runtime that calls this.
    pub fn new(database: Database, release_schema: String, settings: DatabaseSettings) -> Self {
        let runtime = Handle::current();
        let (orders_driver, _) = watch::channel(runtime.clone());
        let (_, driver) = watch::channel(runtime.clone());
        let (writers, readers) =
            (usize::from(settings.writers.get()), settings.readers.get().into());
        let pool = |size, wait| database.pool(size, wait, driver.clone());
        let pools = [
            // A writer may have two batches out. All else that serves orders shares two more.
            database.pool(2 * writers + 2, WAIT, orders_driver.subscribe()),
            pool(readers, WAIT),
            pool(readers.min(2), WAIT),
            pool(1, WAIT),
            pool(readers.min(2), WAIT),
            pool(1, LONG_WAIT),
            pool(1, LONG_WAIT),
        ];
        let server = Arc::new(Server { database, release_schema, runtime });
        Self { pools, orders_driver, server, shortage: Mutex::default() }
    }

    /// From now on the orders' connections are driven by the runtime that calls this, which saves
    /// each batch from waking another thread. Returns how many there may be.
    pub fn drive_orders_here(&self) -> usize {
        self.orders_driver.send_replace(Handle::current());
        drop(self.of(Purpose::Orders).retain(|_, _| false));
        self.of(Purpose::Orders).status().max_size
    }

    pub async fn take(&self, purpose: Purpose) -> Result<Client> {
        let started = Instant::now();
        loop {
            let (source, _turns) = match self.shortage() {
                None => (purpose, Vec::new()),
                Some(shortage) => {
                    self.close_idle_others();
                    let mut turns = Vec::new();
                    let own_turn = match purpose {
                        Purpose::Orders => None,
                        Purpose::Audit | Purpose::Bulk => Some(shortage.long_turn),
                        _ => Some(shortage.others_turn),
                    };
                    for semaphore in own_turn.into_iter().chain([shortage.connections]) {
                        let turn = timeout(WAIT, semaphore.acquire_owned()).await;
                        turns.extend(turn.map_err(|_| Error::Busy)?);
                    }
                    (Purpose::Orders, turns)
                }
            };
            match self.of(source).get().await {
                Ok(connection) => {
                    let is_reusable = !matches!(source, Purpose::Audit | Purpose::Bulk);
                    return Ok(Client::new(
                        Loan { connection, _turns },
                        self.server.clone(),
                        is_reusable,
                    ));
                }
                Err(PoolError::Backend(error))
                    if error.code() == Some(&SqlState::TOO_MANY_CONNECTIONS)
                        && started.elapsed() < WAIT => {}
                Err(error) => return Err(error.into()),
            }
            self.note_shortage();
            // The server takes a moment to notice the connections that were closed.
            sleep(Duration::from_millis(50)).await;
        }
    }

    fn of(&self, purpose: Purpose) -> &Pool {
        &self.pools[purpose as usize]
    }

    fn shortage(&self) -> Option<Shortage> {
        let shortage = self.shortage.lock().unwrap_or_else(PoisonError::into_inner);
        shortage.as_ref().filter(|shortage| Instant::now() < shortage.until).cloned()
    }

    fn note_shortage(&self) {
        let open: usize = self.pools.iter().map(|pool| pool.status().size).sum();
        let mut shortage = self.shortage.lock().unwrap_or_else(PoisonError::into_inner);
        if shortage.as_ref().is_none_or(|last| last.until + SHORTAGE < Instant::now()) {
            log::warn!(
                "PostgreSQL has no more connections to give, so orders get this replica's {open} first"
            );
        }
        *shortage = Some(Shortage {
            until: Instant::now() + SHORTAGE,
            connections: Arc::new(Semaphore::new(open.max(1))),
            others_turn: Arc::new(Semaphore::new(1)),
            long_turn: Arc::new(Semaphore::new((open >= 2).into())),
        });
        self.close_idle_others();
    }

    fn close_idle_others(&self) {
        self.pools[1..].iter().for_each(|pool| drop(pool.retain(|_, _| false)));
    }
}

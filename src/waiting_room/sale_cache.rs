//! Recent readings of the sales that are public or have a waiting room. However many ask,
//! PostgreSQL is asked about each sale a few times a second.

use std::{
    cell::Cell,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
    time::{Duration, Instant},
};

use bytes::Bytes;
use foldhash::HashMap;

use super::{
    clock::DatabaseClock,
    draw::{Commitment, Draw},
};
use crate::{
    batcher::Batcher,
    domain::{Admission, Problem, SaleId, SaleSnapshot, Time},
    postgres::{self, Store},
};

/// How long a reading of a sale is used before the next is taken.
const FRESH: Duration = Duration::from_millis(250);
/// A large sale takes longer to read, so each this many items add `FRESH` to a reading's life.
const ITEMS_PER_FRESH: usize = 2500;
const LONGEST_FRESH: Duration = Duration::from_secs(5);
/// While the next is being taken, the old one may be shown for this much longer.
const STALE: Duration = Duration::from_millis(500);
/// A sale that nobody has asked about for this long is dropped.
const IDLE: Duration = Duration::from_secs(60);
/// Ids that are not cached are looked up together, and no more often than this.
const LOOK_UP_PAUSE: Duration = Duration::from_millis(50);

/// A reading, with what every request would otherwise work out from it.
pub struct CachedSale {
    pub snapshot: SaleSnapshot,
    draw: Option<Draw>,
    pub units: i64,
    pub stock: i64,
    pub is_sold_out: bool,
    /// The public view, rendered by the first request that needs it.
    pub public_json: OnceLock<Bytes>,
}

impl CachedSale {
    /// Not found if the sale has no waiting room.
    pub fn draw(&self) -> Result<&Draw, Problem> {
        self.draw.as_ref().ok_or_else(|| Problem::not_found(QUEUED_SALE))
    }

    /// What anyone may know of its draw.
    pub fn commitment(&self) -> Option<Commitment<'_>> {
        self.draw.as_ref().map(Draw::commitment)
    }
}

const QUEUED_SALE: &str = "sale with a waiting room";

pub struct SaleCache {
    store: Store,
    clock: Arc<DatabaseClock>,
    /// Only sales that exist, so made-up ids take no memory.
    entries: Mutex<HashMap<Box<str>, Arc<Entry>>>,
    look_ups: Batcher<SaleId, bool>,
}

#[derive(Default)]
struct Entry {
    last: Mutex<Option<Reading>>,
    refreshing: Arc<tokio::sync::Mutex<()>>,
}

/// A failure is kept too, so that a database in trouble is asked no more often.
struct Reading {
    cached: Result<Arc<CachedSale>, Problem>,
    fresh_until: Instant,
}

impl SaleCache {
    pub fn start(store: Store, clock: Arc<DatabaseClock>) -> Self {
        let (reader, next) = (store.clone(), Cell::new(Instant::now()));
        let look_ups = Batcher::start(1, async move |ids: Vec<SaleId>| {
            tokio::time::sleep_until(next.get().into()).await;
            next.set(Instant::now() + LOOK_UP_PAUSE);
            let found = reader.public_or_queued(&ids).await?;
            Ok(ids.iter().map(|id| found.contains(id)).collect())
        });
        Self { store, clock, entries: Mutex::default(), look_ups }
    }

    /// A fresh reading, if there is one.
    pub fn fresh(&self, id: &str) -> Option<Arc<CachedSale>> {
        lock(&self.entries).get(id)?.within(Duration::ZERO)?.ok()
    }

    pub async fn public(&self, id: &SaleId) -> Result<Arc<CachedSale>, Problem> {
        const WANTED: &str = "public sale";
        let cached = self.cached(id, WANTED).await?;
        cached.snapshot.sale.public.then_some(cached).ok_or_else(|| Problem::not_found(WANTED))
    }

    /// For a sale that should have a waiting room.
    pub async fn queued(&self, id: &SaleId) -> Result<Arc<CachedSale>, Problem> {
        self.cached(id, QUEUED_SALE).await
    }

    async fn cached(&self, id: &SaleId, wanted: &str) -> Result<Arc<CachedSale>, Problem> {
        if let Some(cached) = self.fresh(id) {
            return Ok(cached);
        }
        let entry = self.entry(id, wanted).await?;
        let turn = match entry.refreshing.clone().try_lock_owned() {
            Ok(turn) => turn,
            Err(_) => match entry.within(STALE) {
                Some(cached) => return cached,
                None => entry.refreshing.clone().lock_owned().await,
            },
        };
        if let Some(cached) = entry.within(Duration::ZERO) {
            return cached;
        }
        // In a task of its own, since a caller who hangs up must not cut it off for the others.
        let (store, clock, id) = (self.store.clone(), self.clock.clone(), id.clone());
        let refresh = actix::spawn(async move {
            let _turn = turn;
            let reading = Reading::take(&store, &clock, &id).await;
            lock(&entry.last).insert(reading).cached.clone()
        });
        refresh.await.unwrap_or_else(|_| Err(Problem::overloaded()))
    }

    /// Makes this replica's next answer show an edit.
    pub fn forget(&self, id: &SaleId) {
        lock(&self.entries).remove(&**id);
    }

    async fn entry(&self, id: &SaleId, wanted: &str) -> Result<Arc<Entry>, Problem> {
        if let Some(entry) = lock(&self.entries).get(&**id) {
            return Ok(entry.clone());
        }
        if !self.look_ups.ask(id.clone()).await? {
            return Err(Problem::not_found(wanted));
        }
        let mut entries = lock(&self.entries);
        entries.retain(|_, entry| Arc::strong_count(entry) > 1 || entry.within(IDLE).is_some());
        Ok(entries.entry((**id).into()).or_default().clone())
    }
}

impl Entry {
    fn within(&self, overdue: Duration) -> Option<Result<Arc<CachedSale>, Problem>> {
        let last = lock(&self.last);
        let recent = last.as_ref().filter(|last| Instant::now() < last.fresh_until + overdue);
        recent.map(|reading| reading.cached.clone())
    }
}

impl Reading {
    async fn take(store: &Store, clock: &DatabaseClock, id: &SaleId) -> Self {
        let (snapshot, draw) = match read_with_draw(store, id).await {
            Ok(read) => read,
            Err(error) => {
                return Self { cached: Err(error.into()), fresh_until: Instant::now() + FRESH };
            }
        };
        clock.set(snapshot.now);
        let until = |at: Time| at.micros().abs_diff(snapshot.now.micros());
        let most = (FRESH * (1 + snapshot.items.len() / ITEMS_PER_FRESH) as u32).min(LONGEST_FRESH);
        let fresh = snapshot.next_change().map(until).map_or(most, Duration::from_micros).min(most);
        let cached = CachedSale {
            units: snapshot.units_on_offer(),
            stock: snapshot.units_in_stock(),
            is_sold_out: snapshot.is_sold_out(),
            public_json: OnceLock::new(),
            draw,
            snapshot,
        };
        Self { cached: Ok(Arc::new(cached)), fresh_until: Instant::now() + fresh }
    }
}

/// Seeds a queued sale's draw on the first reading, and makes it on the first after the start.
async fn read_with_draw(
    store: &Store,
    id: &SaleId,
) -> postgres::Result<(SaleSnapshot, Option<Draw>)> {
    loop {
        let (snapshot, draw) = store.sale_snapshot(id).await?;
        let has_started = snapshot.sale.has_started(snapshot.now);
        let is_up_to_date = draw.as_ref().is_some_and(|draw| draw.is_made || !has_started);
        if is_up_to_date || snapshot.sale.admission != Admission::Queue {
            return Ok((snapshot, draw.map(Draw::from)));
        }
        store.save_draw(id, &rand::random::<[u8; 32]>(), has_started).await?;
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

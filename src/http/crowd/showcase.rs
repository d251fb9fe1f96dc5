//! Recent readings of the sales that face the crowd. However many ask, PostgreSQL is asked about
//! each sale a few times a second.

use std::{
    cell::Cell,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use bytes::Bytes;
use foldhash::HashMap;

use super::{clock::Clock, lock};
use crate::{
    batcher::Batcher,
    domain::{Problem, SaleId, Storefront, Time},
    http::routes::public::PublicSale,
    postgres::Store,
};

/// After this a reading is taken again.
const FRESH: Duration = Duration::from_millis(250);
/// A reading costs a worker time for each item, so it lasts `FRESH` longer for each this many.
const ITEMS_PER_FRESH: usize = 2500;
const LONGEST_FRESH: Duration = Duration::from_secs(5);
/// While the next is being taken, the old one may be shown for this much longer.
const STALE: Duration = Duration::from_millis(500);
/// A sale that nobody has asked about for this long is dropped.
const IDLE: Duration = Duration::from_secs(60);
/// Between look-ups of ids that are not on show. Each takes all that have been asked for.
const LOOK_UP_PAUSE: Duration = Duration::from_millis(50);

/// A reading, with what every request would otherwise work out from it.
pub struct View {
    pub front: Storefront,
    pub units: i64,
    pub stock: i64,
    pub is_sold_out: bool,
    /// The public view's JSON, if the sale is public.
    pub public: Option<Bytes>,
}

pub(super) const QUEUED_SALE: &str = "sale with a waiting room";

pub struct Showcase {
    store: Store,
    clock: Arc<Clock>,
    /// Only sales that exist, so made-up ids take no memory.
    shelves: Mutex<HashMap<Box<str>, Arc<Shelf>>>,
    look_ups: Batcher<SaleId, bool>,
}

#[derive(Default)]
struct Shelf {
    last: Mutex<Option<Reading>>,
    refreshing: Arc<tokio::sync::Mutex<()>>,
}

/// A failure is kept too, so that a database in trouble is asked no more often.
struct Reading {
    view: Result<Arc<View>, Problem>,
    fresh_until: Instant,
}

impl Showcase {
    pub fn start(store: Store, clock: Arc<Clock>) -> Self {
        let (reader, next) = (store.clone(), Cell::new(Instant::now()));
        let look_ups = Batcher::start(1, async move |ids: Vec<SaleId>| {
            tokio::time::sleep_until(next.get().into()).await;
            next.set(Instant::now() + LOOK_UP_PAUSE);
            let found = reader.facing_the_crowd(&ids).await?;
            Ok(ids.iter().map(|id| found.contains(id)).collect())
        });
        Self { store, clock, shelves: Mutex::default(), look_ups }
    }

    /// A fresh reading, if there is one.
    pub fn at_hand(&self, id: &str) -> Option<Arc<View>> {
        lock(&self.shelves).get(id)?.within(Duration::ZERO)?.ok()
    }

    pub async fn public(&self, id: &SaleId) -> Result<Bytes, Problem> {
        const WANTED: &str = "public sale";
        self.view(id, WANTED).await?.public.clone().ok_or_else(|| Problem::not_found(WANTED))
    }

    /// For a sale that should have a waiting room.
    pub async fn queued(&self, id: &SaleId) -> Result<Arc<View>, Problem> {
        self.view(id, QUEUED_SALE).await
    }

    async fn view(&self, id: &SaleId, wanted: &str) -> Result<Arc<View>, Problem> {
        if let Some(view) = self.at_hand(id) {
            return Ok(view);
        }
        let shelf = self.shelf(id, wanted).await?;
        let turn = match shelf.refreshing.clone().try_lock_owned() {
            Ok(turn) => turn,
            Err(_) => match shelf.within(STALE) {
                Some(view) => return view,
                None => shelf.refreshing.clone().lock_owned().await,
            },
        };
        if let Some(view) = shelf.within(Duration::ZERO) {
            return view;
        }
        // In a task of its own, since a caller who hangs up must not cut it off for the others.
        let (store, clock, id) = (self.store.clone(), self.clock.clone(), id.clone());
        let refresh = actix::spawn(async move {
            let _turn = turn;
            let reading = Reading::take(&store, &clock, &id).await;
            lock(&shelf.last).insert(reading).view.clone()
        });
        refresh.await.unwrap_or_else(|_| Err(Problem::overloaded()))
    }

    /// Makes this replica's next answer show an edit.
    pub fn forget(&self, id: &SaleId) {
        lock(&self.shelves).remove(&**id);
    }

    async fn shelf(&self, id: &SaleId, wanted: &str) -> Result<Arc<Shelf>, Problem> {
        if let Some(shelf) = lock(&self.shelves).get(&**id) {
            return Ok(shelf.clone());
        }
        if !self.look_ups.ask(id.clone()).await? {
            return Err(Problem::not_found(wanted));
        }
        let mut shelves = lock(&self.shelves);
        shelves.retain(|_, shelf| Arc::strong_count(shelf) > 1 || shelf.within(IDLE).is_some());
        Ok(shelves.entry((**id).into()).or_default().clone())
    }
}

impl Shelf {
    fn within(&self, overdue: Duration) -> Option<Result<Arc<View>, Problem>> {
        let last = lock(&self.last);
        let recent = last.as_ref().filter(|last| Instant::now() < last.fresh_until + overdue);
        recent.map(|reading| reading.view.clone())
    }
}

impl Reading {
    async fn take(store: &Store, clock: &Clock, id: &SaleId) -> Self {
        let front = match store.storefront(id).await {
            Ok(front) => front,
            Err(error) => {
                return Self { view: Err(error.into()), fresh_until: Instant::now() + FRESH };
            }
        };
        clock.set(front.now);
        let until = |at: Time| at.micros().abs_diff(front.now.micros());
        let most = (FRESH * (1 + front.items.len() / ITEMS_PER_FRESH) as u32).min(LONGEST_FRESH);
        let fresh = front.next_change().map(until).map_or(most, Duration::from_micros).min(most);
        let view = View {
            units: front.units_on_offer(),
            stock: front.units_in_stock(),
            is_sold_out: front.is_sold_out(),
            public: front.sale.public.then(|| PublicSale::json(&front)),
            front,
        };
        Self { view: Ok(Arc::new(view)), fresh_until: Instant::now() + fresh }
    }
}

//! What all the workers of a replica share of the waiting rooms, and what operators do to them.

use std::{sync::Arc, time::Duration};

use futures_util::future::try_join_all;
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    clock::DatabaseClock,
    draw::Draw,
    sale_cache::{CachedSale, SaleCache},
    script::{self, Census, RoomSettings},
    signer::Signer,
};
use crate::{
    domain::{Buyer, Code, Pass, Problem, Sale, SaleId, SaleState},
    metrics::Metrics,
    postgres::{self, Store, StoredDraw},
    redis_link::Redis,
};

const GAUGE_PERIOD: Duration = Duration::from_secs(2);
const MAX_LISTED: usize = 1000;
/// Rooms whose scripts are sent to Redis together.
const ERASED_AT_ONCE: usize = 100;

pub struct WaitingRooms {
    pub sales: SaleCache,
    pub signer: Signer,
    pub(super) clock: Arc<DatabaseClock>,
    pub(super) settings: RoomSettings,
    pub(super) metrics: Arc<Metrics>,
    store: Store,
    redis: Option<Redis>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Room)]
pub struct WaitingRoom {
    sale: SaleId,
    #[serde(flatten)]
    census: Census,
}

impl WaitingRooms {
    /// `store` should have connections of its own, so that other look-ups cannot hold a line up.
    pub async fn start(
        settings: RoomSettings,
        store: Store,
        redis: Option<Redis>,
        metrics: Arc<Metrics>,
    ) -> postgres::Result<Arc<Self>> {
        let (key, now) = store.signing_key().await?;
        let clock = Arc::new(DatabaseClock::new(now));
        let (sales, signer) = (SaleCache::start(store.clone(), clock.clone()), Signer::new(&key));
        let rooms = Arc::new(Self { sales, signer, clock, settings, metrics, store, redis });
        if rooms.has_redis() {
            actix::spawn(rooms.clone().keep_gauges());
        }
        Ok(rooms)
    }

    pub fn has_redis(&self) -> bool {
        self.redis.is_some()
    }

    /// What `pass` says, if it is genuine and current.
    pub fn admitted_to(&self, pass: &str, buyer: &Buyer) -> Option<Pass> {
        self.signer.admits(pass, buyer, self.clock.now())
    }

    /// The number in the draw of a buyer who joins now, if they are eligible for it.
    pub fn draw_number(
        &self,
        sale: &CachedSale,
        buyer: &Buyer,
        ticket: Option<&str>,
    ) -> Result<Option<u64>, Problem> {
        let draw = sale.draw()?;
        let has_ticket = ticket.is_some_and(|ticket| self.signer.is_ticket(ticket, draw, buyer));
        let is_eligible = draw.is_eligible(&sale.snapshot.sale, self.clock.now(), has_ticket);
        Ok(is_eligible.then(|| draw.number(buyer)))
    }

    /// The rooms of the sales that have not ended, by id.
    pub async fn list(&self) -> Result<Vec<WaitingRoom>, Problem> {
        let (sales, now) = (self.store.queued_sales().await?, self.clock.now());
        let count = async |(sale, draw): (Sale, Option<StoredDraw>)| {
            let redis = self.redis.as_ref().ok_or_else(no_redis)?;
            let census = match draw.map(Draw::from) {
                Some(draw) => Census::take(redis, &draw, now).await?,
                None => Census::default(),
            };
            Ok(WaitingRoom { sale: sale.id, census })
        };
        let current = sales.into_iter().filter(|(sale, _)| sale.state(now) != SaleState::Ended);
        try_join_all(current.take(MAX_LISTED).map(count)).await
    }

    /// Removes a buyer from every room, also of sales that have ended or no longer queue.
    pub async fn erase(&self, buyer: &Buyer) -> Result<(), Problem> {
        let Some(redis) = &self.redis else { return Ok(()) };
        let draws: Vec<_> = self.store.draws(None).await?.into_iter().map(Draw::from).collect();
        for draws in draws.chunks(ERASED_AT_ONCE) {
            try_join_all(draws.iter().map(|draw| script::erase(redis, draw, buyer))).await?;
        }
        Ok(())
    }

    /// Deletes a test sale, and then its room, which no erasure could find without the sale. If
    /// Redis is down, the room is left to expire.
    pub async fn delete_with(
        &self,
        sale: &SaleId,
        delete_sale: impl Future<Output = postgres::Result<()>>,
    ) -> Result<(), Problem> {
        let draw = self.store.draws(Some(sale)).await?.pop().map(Draw::from);
        delete_sale.await?;
        self.sales.forget(sale);
        if let Some((redis, draw)) = self.redis.as_ref().zip(draw) {
            redis.delete(script::keys(&draw)).await.ok();
        }
        Ok(())
    }

    async fn keep_gauges(self: Arc<Self>) {
        loop {
            tokio::time::sleep(GAUGE_PERIOD).await;
            if let Ok(rooms) = self.list().await {
                self.metrics.queue_waiting.set(rooms.iter().map(|room| room.census.waiting).sum());
                self.metrics.queue_passes.set(rooms.iter().map(|room| room.census.passes).sum());
            }
        }
    }
}

pub(super) fn no_redis() -> Problem {
    let detail = "The waiting room needs Redis, and this replica has no REDIS_URL.";
    Code::Unavailable.because(detail).with(|details| details.is_from_redis = true)
}

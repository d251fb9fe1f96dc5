//! Takes buyers' visits to their waiting rooms, in batches, with the stock as last read.

use std::{cell::Cell, rc::Rc, sync::Arc, time::Duration};

use futures_util::future::join_all;

use super::{
    rooms::{WaitingRooms, no_redis},
    sale_cache::CachedSale,
    script::{QueueAction, QueueStatus, Round, Visit},
};
use crate::{
    batcher::Batcher,
    domain::{Buyer, Code, Problem, SaleId, Verdict},
    redis_link::{CONCURRENT_CALLS, Redis},
};

/// About how often those who are told `sold_out` are asked to look for a restock, at most.
const SOLD_OUT_RETRY_SECONDS: i64 = 10;
/// Between the rounds that sort a long line or clear it of the absent, so that Redis serves others too.
const TIDY_PAUSE: Duration = Duration::from_millis(2);

type Question = (Arc<CachedSale>, Visit);

/// One worker's client of all the rooms.
#[derive(Clone)]
pub struct RoomClient {
    rooms: Arc<WaitingRooms>,
    visits: Option<Rc<Batcher<Question, Result<QueueStatus, Problem>>>>,
}

impl RoomClient {
    pub fn new(rooms: Arc<WaitingRooms>, redis: Option<Redis>) -> Self {
        let visits = redis.map(|redis| {
            let runner =
                Rc::new(RoundRunner { rooms: rooms.clone(), redis, tidying: Cell::new(false) });
            Rc::new(Batcher::start(CONCURRENT_CALLS, async move |visits| {
                Ok(runner.serve_all(visits).await)
            }))
        });
        Self { rooms, visits }
    }

    pub async fn visit(
        &self,
        cached: Arc<CachedSale>,
        visit: Visit,
    ) -> Result<QueueStatus, Problem> {
        self.visits.as_ref().ok_or_else(no_redis)?.ask((cached, visit)).await?
    }

    /// Stops counting a buyer's pass against the stock. Nobody waits for this: if it is lost, the
    /// pass stops counting when it lapses.
    pub fn note_use(&self, (sale, buyer): (SaleId, Buyer), verdict: &Verdict) {
        use Code::{AllHeld, BuyerLimitReached, InsufficientStock, SoldOut};
        let action = match verdict.as_ref().map_err(|problem| problem.code) {
            // A repeat too: the first try may have been committed and never answered.
            Ok(_) => QueueAction::Ordered,
            Err(SoldOut | AllHeld | InsufficientStock | BuyerLimitReached) => QueueAction::Refused,
            Err(_) => return,
        };
        let client = self.clone();
        actix::spawn(async move {
            let cached = client.rooms.sales.queued(&sale).await?;
            client.visit(cached, Visit { buyer, action }).await
        });
    }
}

/// Runs the script for each batch of visits.
struct RoundRunner {
    rooms: Arc<WaitingRooms>,
    redis: Redis,
    tidying: Cell<bool>,
}

impl RoundRunner {
    /// One round for each reading that the visits were made on.
    async fn serve_all(
        self: &Rc<Self>,
        visits: Vec<Question>,
    ) -> Vec<Result<QueueStatus, Problem>> {
        let reading = |index: &usize| Arc::as_ptr(&visits[*index].0);
        let mut order: Vec<_> = (0..visits.len()).collect();
        order.sort_by_key(reading);
        let groups = || order.chunk_by(|one, other| reading(one) == reading(other));
        let rounds = groups().map(|group| {
            self.serve(&visits[group[0]].0, group.iter().map(|index| &visits[*index].1))
        });
        let mut answers = vec![Ok(QueueStatus::Unknown); visits.len()];
        for (group, round) in groups().zip(join_all(rounds).await) {
            for (nth, index) in group.iter().enumerate() {
                answers[*index] = round.as_ref().map(|all| all[nth]).map_err(Problem::clone);
            }
        }
        answers
    }

    async fn serve(
        self: &Rc<Self>,
        cached: &CachedSale,
        visits: impl Iterator<Item = &Visit> + Clone,
    ) -> Result<Vec<QueueStatus>, Problem> {
        let (statuses, more_to_do) = self.round(cached)?.serve(&self.redis, visits).await?;
        if more_to_do && !self.tidying.replace(true) {
            actix::spawn(self.clone().tidy(cached.snapshot.sale.id.clone()));
        }
        let admitted =
            |it: &&QueueStatus| matches!(it, QueueStatus::Admitted { just_now: true, .. });
        self.rooms.metrics.queue_admissions.inc_by(statuses.iter().filter(admitted).count() as u64);
        Ok(statuses)
    }

    /// Goes on sorting the line and clearing the absent, since buyers may call too seldom to do it.
    async fn tidy(self: Rc<Self>, sale: SaleId) {
        while let Ok(cached) = self.rooms.sales.queued(&sale).await
            && let Ok(round) = self.round(&cached)
            && let Ok((_, true)) = round.serve(&self.redis, [].into_iter()).await
        {
            tokio::time::sleep(TIDY_PAUSE).await;
        }
        self.tidying.set(false);
    }

    fn round<'a>(&self, cached: &'a CachedSale) -> Result<Round<'a>, Problem> {
        let now = self.rooms.clock.now();
        let micros_to_start = (cached.snapshot.sale.starts_at.micros() - now.micros()).max(0);
        let seconds_to_start = (micros_to_start + 999_999) / 1_000_000;
        Ok(Round {
            draw: cached.draw()?,
            now,
            seconds_to_start,
            units: cached.units,
            stock: cached.stock,
            read_at: cached.snapshot.now,
            least_retry_seconds: match cached.is_sold_out {
                true => SOLD_OUT_RETRY_SECONDS,
                false => seconds_to_start,
            },
            settings: self.rooms.settings,
        })
    }
}

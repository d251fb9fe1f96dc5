//! Takes buyers' visits to their waiting rooms, in batches, with the stock as last read.

use std::{cell::Cell, rc::Rc, sync::Arc, time::Duration};

use futures_util::future::{join_all, try_join_all};
use serde::Serialize;
use utoipa::ToSchema;

use super::{Crowd, REDIS_CALLS, View, clock::Clock, showcase::QUEUED_SALE};
use crate::{
    batcher::Batcher,
    domain::{Buyer, Code, Draw, Problem, SaleId, Verdict},
    metrics::Metrics,
    postgres::Store,
    redis_link::{Census, Errand, Redis, Round, Standing, Visit},
};

/// How often those who are told `sold_out` are asked to look for a restock, at most.
const SOLD_OUT_RETRY_SECONDS: i64 = 10;
/// Between the rounds that sort a long line or clear it of the absent, so that Redis serves others too.
const TIDY_PAUSE: Duration = Duration::from_millis(2);
const SURVEY_PERIOD: Duration = Duration::from_secs(2);

type Question = (Arc<View>, Visit);

#[derive(Clone)]
pub struct Rooms {
    crowd: Arc<Crowd>,
    visits: Option<Rc<Batcher<Question, Result<Standing, Problem>>>>,
}

impl Rooms {
    pub fn new(crowd: Arc<Crowd>, redis: Option<Redis>) -> Self {
        let visits = redis.map(|redis| {
            let door = Rc::new(Door { crowd: crowd.clone(), redis, tidying: Cell::new(false) });
            Rc::new(Batcher::start(REDIS_CALLS, async move |visits| {
                Ok(door.serve_all(visits).await)
            }))
        });
        Self { crowd, visits }
    }

    pub async fn visit(&self, view: Arc<View>, visit: Visit) -> Result<Standing, Problem> {
        self.visits.as_ref().ok_or_else(no_redis)?.ask((view, visit)).await?
    }

    /// Stops counting a buyer's pass against the stock. Nobody waits for this: if it is lost, the
    /// pass stops counting when it lapses.
    pub fn note_use(&self, (sale, buyer): (SaleId, Buyer), verdict: &Verdict) {
        use Code::{AllHeld, BuyerLimitReached, InsufficientStock, SoldOut};
        let errand = match verdict.as_ref().map_err(|problem| problem.code) {
            // A repeat too: the first try may have been committed and never answered.
            Ok(_) => Errand::Ordered,
            Err(SoldOut | AllHeld | InsufficientStock | BuyerLimitReached) => Errand::Refused,
            Err(_) => return,
        };
        let rooms = self.clone();
        actix::spawn(async move {
            let view = rooms.crowd.showcase.queued(&sale).await?;
            rooms.visit(view, Visit { buyer, errand }).await
        });
    }
}

struct Door {
    crowd: Arc<Crowd>,
    redis: Redis,
    tidying: Cell<bool>,
}

impl Door {
    /// One round for each reading that the visits were made on.
    async fn serve_all(self: &Rc<Self>, visits: Vec<Question>) -> Vec<Result<Standing, Problem>> {
        let reading = |index: &usize| Arc::as_ptr(&visits[*index].0);
        let mut order: Vec<_> = (0..visits.len()).collect();
        order.sort_by_key(reading);
        let groups = || order.chunk_by(|one, other| reading(one) == reading(other));
        let rounds = groups().map(|group| {
            self.serve(&visits[group[0]].0, group.iter().map(|index| &visits[*index].1))
        });
        let mut answers = vec![Ok(Standing::Unknown); visits.len()];
        for (group, round) in groups().zip(join_all(rounds).await) {
            for (nth, index) in group.iter().enumerate() {
                answers[*index] = round.as_ref().map(|all| all[nth]).map_err(Problem::clone);
            }
        }
        answers
    }

    async fn serve(
        self: &Rc<Self>,
        view: &View,
        visits: impl Iterator<Item = &Visit> + Clone,
    ) -> Result<Vec<Standing>, Problem> {
        let (standings, more_to_do) = self.redis.serve(&self.round(view)?, visits).await?;
        if more_to_do && !self.tidying.replace(true) {
            actix::spawn(self.clone().tidy(view.front.sale.id.clone()));
        }
        let admitted = |it: &&Standing| matches!(it, Standing::Admitted { just_now: true, .. });
        self.crowd
            .metrics
            .queue_admissions
            .inc_by(standings.iter().filter(admitted).count() as u64);
        Ok(standings)
    }

    /// Goes on sorting the line and clearing the absent, since buyers may call too seldom to do it.
    async fn tidy(self: Rc<Self>, sale: SaleId) {
        while let Ok(view) = self.crowd.showcase.queued(&sale).await
            && let Ok(round) = self.round(&view)
            && let Ok((_, true)) = self.redis.serve(&round, [].into_iter()).await
        {
            tokio::time::sleep(TIDY_PAUSE).await;
        }
        self.tidying.set(false);
    }

    fn round<'a>(&self, view: &'a View) -> Result<Round<'a>, Problem> {
        let now = self.crowd.clock.now();
        let micros_to_start = (view.front.sale.starts_at.micros() - now.micros()).max(0);
        let seconds_to_start = (micros_to_start + 999_999) / 1_000_000;
        Ok(Round {
            draw: view.draw()?,
            now,
            seconds_to_start,
            units: view.units,
            stock: view.stock,
            read_at: view.front.now,
            least_retry_seconds: match view.is_sold_out {
                true => SOLD_OUT_RETRY_SECONDS,
                false => seconds_to_start,
            },
            settings: self.crowd.room_settings,
        })
    }
}

impl View {
    pub fn draw(&self) -> Result<&Draw, Problem> {
        self.front.draw.as_ref().ok_or_else(|| Problem::not_found(QUEUED_SALE))
    }
}

fn no_redis() -> Problem {
    Code::Unavailable.because("The waiting room needs Redis, and this replica has no REDIS_URL.")
}

#[derive(Serialize, ToSchema)]
pub struct Room {
    sale: SaleId,
    #[serde(flatten)]
    census: Census,
}

/// Counts the rooms, for operators and for the metrics.
#[derive(Clone)]
pub struct Survey {
    store: Store,
    redis: Option<Redis>,
    clock: Arc<Clock>,
}

impl Survey {
    pub fn start(
        store: Store,
        redis: Option<Redis>,
        clock: Arc<Clock>,
        metrics: Arc<Metrics>,
    ) -> Self {
        let survey = Self { store, redis: redis.clone(), clock };
        if let Some(redis) = redis {
            actix::spawn(survey.clone().keep_gauges(redis, metrics));
        }
        survey
    }

    pub async fn rooms(&self) -> Result<Vec<Room>, Problem> {
        let count = async |(sale, draw): (SaleId, Option<Draw>)| {
            let redis = self.redis.as_ref().ok_or_else(no_redis)?;
            let census = match draw {
                Some(draw) => redis.census(&draw, self.clock.now()).await?,
                None => Census::default(),
            };
            Ok(Room { sale, census })
        };
        try_join_all(self.store.waiting_rooms().await?.into_iter().map(count)).await
    }

    async fn keep_gauges(self, redis: Redis, metrics: Arc<Metrics>) {
        loop {
            tokio::time::sleep(SURVEY_PERIOD).await;
            metrics.redis_down.set(redis.is_down().into());
            if let Ok(rooms) = self.rooms().await {
                metrics.queue_waiting.set(rooms.iter().map(|room| room.census.waiting).sum());
                metrics.queue_passes.set(rooms.iter().map(|room| room.census.passes).sum());
            }
        }
    }
}

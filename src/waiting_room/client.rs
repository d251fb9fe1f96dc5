//! Takes buyers' visits to their waiting rooms, in batches, with the stock as last read.

use std::{cell::Cell, rc::Rc, sync::Arc, time::Duration};

use futures_util::future::join_all;
use tokio::task::JoinHandle;

use super::{
    rooms::{WaitingRooms, no_redis},
    sale_cache::CachedSale,
    script::{QueueAction, QueueStatus, Round, Visit},
};
use crate::{
    batcher::Batcher,
    domain::{Buyer, Code, Order, Pass, Placement, Problem, SaleId, Sku, Verdict},
    redis_link::{CONCURRENT_CALLS, Redis},
};

/// About how often those who are told `sold_out` are asked to look for a restock, at most.
const SOLD_OUT_RETRY_SECONDS: i64 = 10;
/// Between the rounds that sort a long line or clear it of the absent, so that Redis has time
/// for other calls.
const TIDY_PAUSE: Duration = Duration::from_millis(2);
/// The longest that an answer from PostgreSQL is held back for Redis.
const REPORT_WAIT: Duration = Duration::from_secs(1);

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

    /// Tells the room what became of an order that came with a pass. The future may be dropped. It
    /// waits only for a spent pass, so that the buyer's next poll is not handed that pass again.
    pub fn note_order(
        &self,
        shown: ShownPass,
        verdict: &Verdict,
    ) -> impl Future<Output = ()> + use<> {
        use Code::{AllHeld, BuyerLimitReached, InsufficientStock, NotAdmitted, SoldOut};
        let action = match verdict.as_ref().map_err(|problem| problem.code) {
            // A repeat too: the first try may have been committed and never answered.
            Ok(_) => Some(QueueAction::Ordered),
            Err(SoldOut | AllHeld | InsufficientStock | BuyerLimitReached) => {
                Some(QueueAction::Refused)
            }
            Err(NotAdmitted) => Some(QueueAction::Spent(shown.pass.lapses_at)),
            Err(_) => None,
        };
        let report = action.map(|action| {
            self.report(shown.pass.sale, Some(shown.sku), Visit { buyer: shown.buyer, action })
        });
        wait_briefly(report.filter(|_| matches!(action, Some(QueueAction::Spent(_)))))
    }

    /// Tells the room that the pass of a cancelled order is spent, if it had one that still runs.
    pub async fn note_cancel(&self, order: &Order) {
        let running = order.pass_lapses_at.filter(|at| *at > self.rooms.clock.now());
        let report = order.sale.clone().zip(running).map(|(sale, lapses_at)| {
            let action = QueueAction::Spent(lapses_at);
            self.report(sale, None, Visit { buyer: order.buyer.clone(), action })
        });
        wait_briefly(report).await;
    }

    /// If a report is lost, the room only goes on counting the pass until it lapses.
    fn report(&self, sale: SaleId, sku: Option<Sku>, visit: Visit) -> JoinHandle<()> {
        let client = self.clone();
        actix::spawn(async move {
            // An order for another sale's item says nothing about this sale's pass.
            if let Ok(cached) = client.rooms.sales.queued(&sale).await
                && sku.is_none_or(|sku| cached.snapshot.has(&sku))
            {
                client.visit(cached, visit).await.ok();
            }
        })
    }
}

async fn wait_briefly(report: Option<JoinHandle<()>>) {
    if let Some(report) = report {
        tokio::time::timeout(REPORT_WAIT, report).await.ok();
    }
}

/// A genuine pass, who showed it, and the first item that they asked for.
pub struct ShownPass {
    pass: Pass,
    buyer: Buyer,
    sku: Sku,
}

impl ShownPass {
    pub fn of(placement: &Placement) -> Option<Self> {
        let (pass, line) = (placement.pass.clone()?, placement.lines.first()?);
        Some(Self { pass, buyer: placement.buyer.clone(), sku: line.sku.clone() })
    }
}

/// Runs the script for each batch of visits.
struct RoundRunner {
    rooms: Arc<WaitingRooms>,
    redis: Redis,
    tidying: Cell<bool>,
}

impl RoundRunner {
    /// Visits that share a snapshot of a sale share a round.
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

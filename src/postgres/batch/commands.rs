//! A batch of commands, whose keys make it safe to decide again.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::{sync::oneshot, time::timeout};

use super::{
    ahead::{OrdersVersion, RECORD_IF_TRUE, read_ahead, record_if_true},
    commit::Commit,
    locked::{BEGIN, Locked, Locking},
    retries::Retries,
};
use crate::{
    domain::{Command, DecidedAhead, Facts, Ledger, Needs, Verdict},
    postgres::{Client, Error, PROMPT, Result, Store},
};

const READ_FACTS: &str = "SELECT this_release.read_facts($1)";
/// From this many lines on, `COPY` saves more than it costs to start.
const LEAST_COPIED: usize = 16;

/// Where a batch's facts come from. If the first two turn out wrong, it falls back on the last.
pub enum FactSource {
    /// The stock as it was last seen, and buyers who have never ordered. One round trip.
    Memory(Box<Facts>),
    /// A read that takes no lock. Two round trips, with no lock held between them.
    Snapshot,
    /// A read under the locks, which are held until the second round trip.
    Locks,
}

pub struct BatchPlan {
    pub source: FactSource,
    /// How long to wait for a lock before failing with [`Error::Locked`].
    pub patience: Duration,
    /// Reads all of a buyer's orders if they are needed, however many there are.
    pub thorough: bool,
    /// Lets the locks go before waiting for the disk, unless the settings forbid it.
    pub unlock_before_flush: bool,
    /// Told when the locks are about to be let go.
    pub written: Option<oneshot::Sender<()>>,
}

pub struct Committed {
    /// `None` for a command that only a `thorough` batch can decide.
    pub verdicts: Vec<Option<Verdict>>,
    /// Has the items and sales as the batch left them.
    pub ledger: Ledger,
    /// A moment at which the ledger's time had passed.
    pub heard_at: Instant,
    pub was_decided_ahead: bool,
    /// How long the commit took to become durable.
    pub commit_wait: Duration,
}

impl Store {
    /// Moves the orders' connections to this thread, opens them all and prepares their statements,
    /// which would cost an order some 25 ms. Whatever fails here is reported when it is needed.
    pub fn warm_up(self) -> impl Future<Output = ()> {
        let connections = self.pools.drive_orders_here();
        async move {
            let prepare = async |client: &Client| {
                Locked::prepare(client).await?;
                client.statement(RECORD_IF_TRUE).await?;
                client.one(READ_FACTS, &[&Needs::default()]).await
            };
            let warm = async |_| {
                let client = self.pools.take(self.writes).await?;
                let prepared = timeout(PROMPT, prepare(&client)).await;
                client.finish(prepared)
            };
            drop(join_all((0..connections).map(warm)).await);
        }
    }

    /// Reads one snapshot and takes no lock. The ledger can refuse, but nothing is stored.
    pub async fn snapshot(&self, needs: &Needs) -> Result<Ledger> {
        let client = self.pools.take(self.reads).await?.for_reading();
        let facts = timeout(PROMPT, client.one(READ_FACTS, &[needs])).await;
        Ok(self.ledger(self.diagnosed(client.finish(facts)).await?.try_get(0)?))
    }

    pub(in crate::postgres) fn ledger(&self, facts: Facts) -> Ledger {
        Ledger::new(facts, self.policy, rand::random())
    }

    /// Decides the commands, and returns once the result is durable.
    pub async fn commit_batch(
        &self,
        commands: &[&Command],
        mut plan: BatchPlan,
    ) -> Result<Committed> {
        let needs = Needs::of(commands.iter().copied());
        let unlock_before_flush = plan.unlock_before_flush && self.unlock_before_flush;
        let mut commit =
            Commit { unlock_before_flush, written: plan.written.take(), ..Commit::default() };
        let mut retries = Retries::start();
        loop {
            let attempt = async {
                self.health.check_commits().await?;
                let client = self.pools.take(self.writes).await?;
                let exchange = self.exchange(&client, commands, &needs, &mut plan, &mut commit);
                let result = timeout(PROMPT, exchange).await;
                client.finish(result)
            };
            let error = match attempt.await {
                Ok(committed) => return Ok(committed),
                Err(error) => error,
            };
            // The caller deals with a lock, but cannot take back a batch that may be committed.
            let is_curable = |retries: &Retries, error: &Error| match error {
                Error::Locked => retries.is_unconfirmed,
                other => matches!(other, Error::Conflict(_) | Error::Disconnected(_)),
            };
            let was_locked = matches!(error, Error::Locked);
            retries.after(self, error, &mut commit, is_curable).await?;
            if was_locked {
                plan.patience = Duration::from_secs(1);
                self.end_frozen_writers().await;
            }
        }
    }

    async fn exchange(
        &self,
        client: &Client,
        commands: &[&Command],
        needs: &Needs,
        plan: &mut BatchPlan,
        commit: &mut Commit,
    ) -> Result<Committed> {
        let assumed = match std::mem::replace(&mut plan.source, FactSource::Locks) {
            FactSource::Memory(facts) => Some((*facts, OrdersVersion::NO_ORDERS)),
            FactSource::Snapshot => read_ahead(client, needs).await?,
            FactSource::Locks => None,
        };
        if let Some((facts, version)) = assumed
            && let Some(decided) = DecidedAhead::on(facts, self.policy, rand::random(), commands)
            && let Some(stock) =
                record_if_true(client, &decided, (needs, version), plan.patience, commit).await?
        {
            return Ok(Committed {
                verdicts: decided.verdicts.into_iter().map(Some).collect(),
                ledger: self.ledger(stock),
                heard_at: Instant::now() - commit.wait,
                was_decided_ahead: true,
                commit_wait: commit.wait,
            });
        }

        let locked = Locked::prepare(client).await?;
        let locking = Locking { patience: plan.patience, bulk: false, thorough: plan.thorough };
        let decide = async {
            let mut ledger = self.ledger(locked.begin(BEGIN, needs, locking).await?);
            Ok::<_, Error>((Instant::now(), decide(&mut ledger, commands), ledger))
        };
        let begin_copy = async {
            match needs.buyer_prints.len() >= LEAST_COPIED {
                true => locked.begin_copy().await.map(Some),
                false => Ok(None),
            }
        };
        let ((heard_at, verdicts, mut ledger), copy) =
            tokio::try_join!(biased; decide, begin_copy)?;
        // Even a batch of replays commits: that is what waits for the orders to be durable.
        locked.commit(&ledger.take_changes(), copy, commit).await?;
        Ok(Committed {
            verdicts,
            ledger,
            heard_at,
            was_decided_ahead: false,
            commit_wait: commit.wait,
        })
    }
}

fn decide(ledger: &mut Ledger, commands: &[&Command]) -> Vec<Option<Verdict>> {
    let can_decide: Vec<_> = commands.iter().map(|command| ledger.can_decide(command)).collect();
    let decidable = commands.iter().zip(&can_decide).filter(|(_, can)| **can);
    let decidable: Vec<_> = decidable.map(|(command, _)| *command).collect();
    let mut verdicts = ledger.decide_all(&decidable).into_iter();
    can_decide.into_iter().map(|can| can.then(|| verdicts.next()).flatten()).collect()
}

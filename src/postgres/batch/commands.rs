//! A batch of commands, whose keys make it safe to decide again.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};

use super::{
    ahead::{OrdersVersion, RECORD_IF_TRUE, read_ahead, record_if_true},
    commit::Commit,
    locked::{BEGIN, LOCK_FACTS, Locking, RECORD, lock_facts, record},
    retries::Retries,
};
use crate::{
    domain::{Command, DecidedAhead, Facts, Ledger, Needs, Verdict},
    postgres::{Client, Error, PROMPT, Result, Store},
};

pub const READ_FACTS: &str = "SELECT this_release.read_facts($1)";
/// A double click that reaches two replicas spoils a snapshot, and seldom the next one too.
const SNAPSHOT_TRIES: usize = 3;

/// Where a batch's facts come from. One that turns out wrong falls back on the next.
#[derive(Clone, Copy, PartialEq)]
pub enum FactSource {
    /// The stock as it was last seen, and buyers who have never ordered. One round trip.
    Memory,
    /// A read that takes no lock. Two round trips, with no lock held between them.
    Snapshot,
    /// A read under the locks, which are held until the second round trip.
    Locks,
}

pub struct BatchPlan {
    /// The first to try.
    pub source: FactSource,
    /// For [`FactSource::Memory`].
    pub remembered: Option<Facts>,
    /// How long to wait for a lock before failing with [`Error::Locked`].
    pub patience: Duration,
    /// Reads all of a buyer's orders if they are needed, however many there are.
    pub thorough: bool,
    /// If given, the locks are let go before the wait for the disk, and this is told just before.
    pub unlocking: Option<oneshot::Sender<()>>,
}

pub struct Committed {
    /// `None` for a command that only a `thorough` batch can decide.
    pub verdicts: Vec<Option<Verdict>>,
    /// Has the items and sales as the batch left them.
    pub ledger: Ledger,
    /// When the ledger's reading of the database's clock arrived here.
    pub heard_at: Instant,
    /// The one that the verdicts rest on.
    pub source: FactSource,
    /// How long the commit took to become durable.
    pub commit_wait: Duration,
}

/// One try at a batch, on one connection.
struct Attempt<'a> {
    store: &'a Store,
    client: &'a Client,
    commands: &'a [&'a Command],
    needs: &'a Needs,
    plan: &'a mut BatchPlan,
    commit: &'a mut Commit,
}

impl Store {
    /// Moves the orders' connections to this thread, opens most of them and prepares their statements,
    /// which would cost an order some 25 ms. Whatever fails here is reported when it is needed.
    pub fn warm_up(self) -> impl Future<Output = ()> {
        let connections = self.pools.drive_orders_here();
        async move {
            let prepare = async |client: &Client| {
                for sql in [LOCK_FACTS, RECORD, RECORD_IF_TRUE] {
                    client.statement(sql).await?;
                }
                client.one(READ_FACTS, &[&Needs::default()]).await
            };
            let warm = async |_| {
                let client = self.pools.take(self.writes).await?;
                let prepared = timeout(PROMPT, prepare(&client)).await;
                client.finish(prepared)
            };
            // The other two are left for whatever comes meanwhile.
            drop(join_all((0..connections - 2).map(warm)).await);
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
        let needs = &Needs::of(commands.iter().copied());
        let (mut commit, mut retries) = (Commit::new(plan.unlocking.take()), Retries::start());
        loop {
            let attempt = async {
                self.health.check_commits().await?;
                let client = self.pools.take(self.writes).await?;
                let (plan, commit) = (&mut plan, &mut commit);
                let attempt =
                    Attempt { store: self, client: &client, commands, needs, plan, commit };
                let result = timeout(PROMPT, attempt.run()).await;
                client.finish(result)
            };
            let error = match attempt.await {
                Ok(committed) => return Ok(committed),
                Err(error) => error,
            };
            // A batch that meets a lock goes back to its writer, to be sorted. One that may already
            // have been committed has to stay here until it has an answer.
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
            // A flight that is still on its way holds no lock for the retry to wait behind, and could
            // land after the retry was refused. It cannot once its assumptions have run out.
            if std::mem::replace(&mut plan.source, FactSource::Locks) != FactSource::Locks
                && retries.is_unconfirmed
            {
                sleep(DecidedAhead::LIFETIME).await;
            }
        }
    }
}

impl Attempt<'_> {
    async fn run(mut self) -> Result<Committed> {
        if self.plan.source == FactSource::Memory {
            if let Some(decided) =
                self.plan.remembered.take().and_then(|facts| self.decide_ahead(facts))
                && let Some(committed) =
                    self.store_if_true(decided, OrdersVersion::NO_ORDERS).await?
            {
                return Ok(committed);
            }
            self.plan.source = FactSource::Snapshot;
        }
        if self.plan.source == FactSource::Snapshot {
            for _ in 0..SNAPSHOT_TRIES {
                let Some((facts, version)) = read_ahead(self.client, self.needs).await? else {
                    break;
                };
                let Some(decided) = self.decide_ahead(facts) else { break };
                if let Some(committed) = self.store_if_true(decided, version).await? {
                    return Ok(committed);
                }
            }
            self.plan.source = FactSource::Locks;
        }
        self.decide_under_locks().await
    }

    fn decide_ahead(&self, facts: Facts) -> Option<DecidedAhead> {
        DecidedAhead::on(facts, self.store.policy, rand::random(), self.commands)
    }

    async fn store_if_true(
        &mut self,
        decided: DecidedAhead,
        version: OrdersVersion,
    ) -> Result<Option<Committed>> {
        let (orders, patience) = ((self.needs, version), self.plan.patience);
        let stock = record_if_true(self.client, &decided, orders, patience, self.commit).await?;
        Ok(stock.map(|stock| Committed {
            verdicts: decided.verdicts.into_iter().map(Some).collect(),
            ledger: self.store.ledger(stock),
            heard_at: Instant::now() - self.commit.wait,
            source: self.plan.source,
            commit_wait: self.commit.wait,
        }))
    }

    async fn decide_under_locks(self) -> Result<Committed> {
        let Self { store, client, commands, needs, plan, commit } = self;
        let locking = Locking { patience: plan.patience, bulk: false, thorough: plan.thorough };
        let mut ledger = store.ledger(lock_facts(client, BEGIN, needs, locking).await?);
        let heard_at = Instant::now();

        let can_decide: Vec<_> =
            commands.iter().map(|command| ledger.can_decide(command)).collect();
        let decidable = commands.iter().zip(&can_decide).filter(|(_, can)| **can);
        let decidable: Vec<_> = decidable.map(|(command, _)| *command).collect();
        let mut decided = ledger.decide_all(&decidable).into_iter();
        let verdicts = can_decide.iter().map(|can| can.then(|| decided.next()).flatten()).collect();

        // Even a batch of replays commits: that is what waits for the orders to be durable.
        record(client, &ledger.take_changes(), commit).await?;
        Ok(Committed {
            verdicts,
            ledger,
            heard_at,
            source: FactSource::Locks,
            commit_wait: commit.wait,
        })
    }
}

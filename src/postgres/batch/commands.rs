//! A batch of commands, whose keys make it safe to decide again.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};

use super::{
    ahead::{RECORD_IF_TRUE, record_if_true},
    commit::Commit,
    locked::{BEGIN, LOCK_FACTS, Locking, RECORD, lock_facts, record},
    retries::Retries,
};
use crate::{
    domain::{Command, DecidedAhead, Facts, Ledger, Needs, Verdict},
    postgres::{Client, Error, PROMPT, Result, Store},
};

pub const READ_FACTS: &str = "SELECT this_release.read_facts($1)";

pub struct BatchPlan {
    /// The stock as it was last seen. If given, the batch is first decided on that, for buyers who have
    /// never ordered, and stored in one flight if all of that turns out true.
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
    pub was_decided_ahead: bool,
    /// How long the commit took to become durable.
    pub commit_wait: Duration,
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
            let remembered = plan.remembered.take();
            let is_ahead = remembered.is_some();
            let attempt = async {
                self.health.check_commits().await?;
                let client = self.pools.take(self.writes).await?;
                let exchange = async {
                    if let Some(facts) = remembered
                        && let Some(decided) =
                            DecidedAhead::on(facts, self.policy, rand::random(), commands)
                        && let Some(stock) =
                            record_if_true(&client, &decided, needs, plan.patience, &mut commit)
                                .await?
                    {
                        return Ok(Committed {
                            verdicts: decided.verdicts.into_iter().map(Some).collect(),
                            ledger: self.ledger(stock),
                            heard_at: Instant::now() - commit.wait,
                            was_decided_ahead: true,
                            commit_wait: commit.wait,
                        });
                    }
                    self.decide_under_locks(&client, commands, needs, &plan, &mut commit).await
                };
                let result = timeout(PROMPT, exchange).await;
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
            if is_ahead && retries.is_unconfirmed {
                sleep(DecidedAhead::LIFETIME).await;
            }
        }
    }

    async fn decide_under_locks(
        &self,
        client: &Client,
        commands: &[&Command],
        needs: &Needs,
        plan: &BatchPlan,
        commit: &mut Commit,
    ) -> Result<Committed> {
        let locking = Locking { patience: plan.patience, bulk: false, thorough: plan.thorough };
        let mut ledger = self.ledger(lock_facts(client, BEGIN, needs, locking).await?);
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
            was_decided_ahead: false,
            commit_wait: commit.wait,
        })
    }
}

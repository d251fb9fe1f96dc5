//! Lock, decide, commit: the one way in which stock changes.

use std::time::{Duration, Instant};

use tokio_postgres::Row;

use super::{Client, Error, PATIENT, PROMPT, Result, Store, record, rows::FactsRow};
use crate::domain::{Command, Ledger, Needs, Verdict};

/// Long enough to outlast a frozen replica, whose transaction is ended after about two seconds.
const RETRY_FOR: Duration = Duration::from_secs(6);
const MAX_ATTEMPTS: usize = 10;

#[derive(Clone, Copy, PartialEq)]
enum Work {
    /// Commands, which their keys make safe to decide again after a commit that may have landed.
    Batch,
    /// An operator's edit, which may be large and is not safe to repeat.
    Edit,
}

impl Store {
    /// Reads one snapshot and takes no lock. The ledger can refuse, but nothing is stored.
    pub async fn snapshot(&self, needs: &Needs) -> Result<Ledger> {
        let read =
            async |client: &Client| client.one("SELECT stockade.read_facts($1)", &[needs]).await;
        self.ledger(Client::borrow(&self.reads, PROMPT, read).await?)
    }

    /// Decides the commands and commits them. Returns their verdicts and the state they left.
    pub async fn commit_batch(&self, commands: &[&Command]) -> Result<(Vec<Verdict>, Ledger)> {
        let commands = commands.iter().copied();
        let needs = Needs::of(commands.clone());
        let decide =
            async |_: &Client, ledger: &mut Ledger| Ok(ledger.decide_all(commands.clone()));
        self.transact(Work::Batch, &needs, decide).await
    }

    /// Runs `edit` under the locks of `needs`, then commits it with what it did to the ledger.
    /// If it fails, nothing is stored. It is run again after a conflict.
    pub(super) async fn edit<T>(
        &self,
        needs: &Needs,
        edit: impl AsyncFn(&Client, &mut Ledger) -> Result<T>,
    ) -> Result<T> {
        Ok(self.transact(Work::Edit, needs, edit).await?.0)
    }

    async fn transact<T>(
        &self,
        work: Work,
        needs: &Needs,
        decide: impl AsyncFn(&Client, &mut Ledger) -> Result<T>,
    ) -> Result<(T, Ledger)> {
        let (started, mut attempts, mut unconfirmed) = (Instant::now(), 0, false);
        let limit = if work == Work::Batch { PROMPT } else { PATIENT };
        loop {
            let mut committing = false;
            let attempt = async |client: &Client| {
                let mut ledger = self.lock(client, work, needs).await?;
                let decided = match decide(client, &mut ledger).await {
                    Err(Error::Refused(problem)) => {
                        client.batch_execute("ROLLBACK").await?;
                        return Err(problem.into());
                    }
                    decided => decided?,
                };
                // Even a batch of replays commits: that is what waits for a synchronous standby.
                record::commit(client, &ledger.take_changes(), &mut committing).await?;
                Ok((decided, ledger))
            };
            let error = match Client::borrow(&self.writes, limit, attempt).await {
                Ok(done) => return Ok(done),
                Err(error) => error,
            };
            attempts += 1;
            unconfirmed |= committing && matches!(error, Error::Disconnected(_));
            let curable = match error {
                Error::Conflict(_) => true,
                Error::Locked => self.end_frozen_writers().await.is_ok(),
                Error::Disconnected(_) => work == Work::Batch || !unconfirmed,
                _ => false,
            };
            if !curable || attempts == MAX_ATTEMPTS || started.elapsed() > RETRY_FOR {
                return Err(if unconfirmed {
                    Error::Unconfirmed(error.to_string())
                } else {
                    error
                });
            }
            log::debug!("deciding again: {error}");
        }
    }

    async fn lock(&self, client: &Client, work: Work, needs: &Needs) -> Result<Ledger> {
        let begin = match work {
            Work::Batch => "BEGIN ISOLATION LEVEL READ COMMITTED",
            Work::Edit => {
                "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL jit = off;
                 SET LOCAL plan_cache_mode = force_custom_plan"
            }
        };
        let lock = client.prepare_cached("SELECT stockade.lock_facts($1)").await?;
        let params = [needs as _];
        let ((), facts) =
            futures_util::try_join!(client.batch_execute(begin), client.query_one(&lock, &params))?;
        self.ledger(facts)
    }

    fn ledger(&self, facts: Row) -> Result<Ledger> {
        Ok(Ledger::new(facts.try_get::<_, FactsRow>(0)?.into(), self.policy, rand::random()))
    }

    pub(super) async fn end_frozen_writers(&self) -> Result<()> {
        let end =
            async |client: &Client| client.one("SELECT stockade.end_frozen_writers()", &[]).await;
        match Client::borrow(&self.writes, PROMPT, end).await {
            Ok(ended) if ended.get::<_, i64>(0) > 0 => {
                log::warn!("ended the transaction of a replica that had stopped answering");
            }
            // Replicas that log in as different roles may not end each other; timeouts still apply.
            Err(error @ Error::Fault(_)) => log::warn!("cannot end a frozen transaction: {error}"),
            other => drop(other?),
        }
        Ok(())
    }
}

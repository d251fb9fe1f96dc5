//! Lock, decide, commit: the one way in which stock changes.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::time::timeout;
use tokio_postgres::Row;

use crate::domain::{Command, Ledger, Needs, Verdict};
use crate::postgres::{
    Client, Error, PATIENT, PROMPT, Result, Store, batch::record::Recorder, rows::FactsRow,
};

/// Long enough to outlast a frozen replica, whose transaction is ended after about two seconds.
const RETRY_FOR: Duration = Duration::from_secs(6);
const MAX_ATTEMPTS: usize = 10;
const LOCK_FACTS: &str = "SELECT stockade.lock_facts($1)";

/// What is done while the locks are held. It is done again after a conflict.
trait Work {
    type Output;
    const BEGIN: &str;
    const TIME_LIMIT: Duration;
    /// Whether it is safe to do again after a commit that may have landed.
    const REPEATABLE: bool;

    async fn decide(&self, client: &Client, ledger: &mut Ledger) -> Result<Self::Output>;
}

/// Commands, which their keys make safe to repeat.
struct Batch<'a>(&'a [&'a Command]);

impl Work for Batch<'_> {
    type Output = Vec<Verdict>;
    const BEGIN: &'static str = "BEGIN ISOLATION LEVEL READ COMMITTED";
    const TIME_LIMIT: Duration = PROMPT;
    const REPEATABLE: bool = true;

    async fn decide(&self, _: &Client, ledger: &mut Ledger) -> Result<Vec<Verdict>> {
        Ok(ledger.decide_all(self.0))
    }
}

/// An operator's edit, which may be large and may run statements of its own.
struct Edit<F>(F);

impl<T, F: AsyncFn(&Client, &mut Ledger) -> Result<T>> Work for Edit<F> {
    type Output = T;
    const BEGIN: &'static str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL jit = off;
                                 SET LOCAL plan_cache_mode = force_custom_plan";
    const TIME_LIMIT: Duration = PATIENT;
    const REPEATABLE: bool = false;

    async fn decide(&self, client: &Client, ledger: &mut Ledger) -> Result<T> {
        let decided = self.0(client, ledger).await;
        if let Err(Error::Refused(_)) = decided {
            client.batch_execute("ROLLBACK").await?;
        }
        decided
    }
}

impl Store {
    /// Opens every connection and prepares its statements, which would cost an order some 25 ms.
    /// Whatever fails here fails again, and is reported, when it is needed.
    pub async fn warm_up(self) {
        let nothing = Needs::default();
        let prepare = async |client: &Client| {
            Recorder::prepare(client).await?;
            client.one(LOCK_FACTS, &[&nothing]).await
        };
        let reads = (0..self.reads.status().max_size).map(|_| self.snapshot(&nothing));
        let writes = (0..self.writes.status().max_size)
            .map(|_| Client::borrow(&self.writes, PROMPT, &prepare));
        drop(tokio::join!(join_all(reads), join_all(writes)));
    }

    /// Reads one snapshot and takes no lock. The ledger can refuse, but nothing is stored.
    pub async fn snapshot(&self, needs: &Needs) -> Result<Ledger> {
        let sql = "SELECT stockade.read_facts($1)";
        let client = Client::take(&self.reads).await?;
        let facts = timeout(PROMPT, client.one(sql, &[needs])).await;
        self.ledger(client.finish(&self.reads, facts)?)
    }

    /// Decides the commands and commits them. Returns their verdicts and the state they left.
    pub async fn commit_batch(&self, commands: &[&Command]) -> Result<(Vec<Verdict>, Ledger)> {
        let needs = Needs::of(commands.iter().copied());
        self.transact(&needs, &Batch(commands)).await
    }

    /// Runs `edit` under the locks of `needs`, then commits it with what it did to the ledger.
    /// If it fails, nothing is stored.
    pub(in crate::postgres) async fn edit<T>(
        &self,
        needs: &Needs,
        edit: impl AsyncFn(&Client, &mut Ledger) -> Result<T>,
    ) -> Result<T> {
        Ok(self.transact(needs, &Edit(edit)).await?.0)
    }

    async fn transact<W: Work>(&self, needs: &Needs, work: &W) -> Result<(W::Output, Ledger)> {
        let (started, mut attempts, mut unconfirmed) = (Instant::now(), 0, false);
        loop {
            let mut committing = false;
            let attempt = async {
                let client = Client::take(&self.writes).await?;
                let exchange = self.exchange(&client, needs, work, &mut committing);
                let result = timeout(W::TIME_LIMIT, exchange).await;
                client.finish(&self.writes, result)
            };
            let error = match attempt.await {
                Ok(done) => return Ok(done),
                Err(error) => error,
            };
            attempts += 1;
            unconfirmed |= committing && matches!(error, Error::Disconnected(_));
            let curable = match error {
                Error::Conflict(_) => true,
                Error::Locked => self.end_frozen_writers().await.is_ok(),
                Error::Disconnected(_) => W::REPEATABLE || !unconfirmed,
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

    /// The two round trips. The deciding is done while PostgreSQL opens the `COPY`.
    async fn exchange<W: Work>(
        &self,
        client: &Client,
        needs: &Needs,
        work: &W,
        committing: &mut bool,
    ) -> Result<(W::Output, Ledger)> {
        let recorder = Recorder::prepare(client).await?;
        let lock = client.prepare_cached(LOCK_FACTS).await?;
        let params = [needs as _];
        let decide = async {
            let ((), facts) = tokio::try_join!(
                biased;
                client.batch_execute(W::BEGIN),
                client.query_one(&lock, &params),
            )?;
            let mut ledger = self.ledger(facts)?;
            Ok::<_, Error>((work.decide(client, &mut ledger).await?, ledger))
        };
        let ((decided, mut ledger), copy) =
            tokio::try_join!(biased; decide, recorder.begin_copy(needs))?;
        // Even a batch of replays commits: that is what waits for a synchronous standby.
        recorder.commit(&ledger.take_changes(), copy, committing).await?;
        Ok((decided, ledger))
    }

    fn ledger(&self, facts: Row) -> Result<Ledger> {
        Ok(Ledger::new(facts.try_get::<_, FactsRow>(0)?.into(), self.policy, rand::random()))
    }

    pub(in crate::postgres) async fn end_frozen_writers(&self) -> Result<()> {
        let client = Client::take(&self.writes).await?;
        let ended = timeout(PROMPT, client.one("SELECT stockade.end_frozen_writers()", &[])).await;
        match client.finish(&self.writes, ended) {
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

//! A handle on the database, and the ways of running one statement that the queries share.

use std::{sync::Arc, time::Duration};

use tokio::time::timeout;
use tokio_postgres::Row;

use super::{
    connection::{Database, DatabaseSettings, Params, Pools, Purpose},
    error::{Error, Result},
    health::Health,
    schema::Schema,
};
use crate::domain::Policy;

/// How long a query or a batch may take before its connection is given up.
pub const PROMPT: Duration = Duration::from_secs(5);
/// The same for work that grows with the data, such as an audit.
pub const PATIENT: Duration = Duration::from_secs(300);

/// All of a replica's handles share its pools, and differ in which of them they draw on.
#[derive(Clone)]
pub struct Store {
    pub(super) pools: Arc<Pools>,
    pub(super) health: Arc<Health>,
    pub(super) reads: Purpose,
    pub(super) writes: Purpose,
    pub(super) policy: Policy,
    pub(super) unlock_before_flush: bool,
}

impl Store {
    /// For the shop's requests. It connects on demand, and the runtime that calls this drives the
    /// connections.
    pub fn new(
        database: Database,
        schema: &Schema,
        settings: DatabaseSettings,
        policy: Policy,
    ) -> Self {
        let pools = Arc::new(Pools::new(database, schema.release_schema(), settings));
        Self {
            health: Arc::new(Health::new(pools.clone())),
            pools,
            reads: Purpose::LookUps,
            writes: Purpose::LookUps,
            policy,
            unlock_before_flush: settings.unlock_before_flush,
        }
    }

    pub fn for_orders(&self) -> Self {
        self.drawing_on(Purpose::Orders, Purpose::Orders)
    }

    pub fn for_operators(&self) -> Self {
        self.drawing_on(Purpose::OperatorReads, Purpose::Edits)
    }

    pub fn for_background(&self) -> Self {
        self.drawing_on(Purpose::Background, Purpose::Background)
    }

    pub(super) fn for_audit(&self) -> Self {
        self.drawing_on(Purpose::Audit, self.writes)
    }

    pub(super) fn for_bulk(&self) -> Self {
        self.drawing_on(Purpose::Bulk, Purpose::Bulk)
    }

    pub(super) fn drawing_on(&self, reads: Purpose, writes: Purpose) -> Self {
        Self { reads, writes, ..self.clone() }
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub fn unlocks_before_flush(&self) -> bool {
        self.unlock_before_flush
    }

    /// Succeeds if an order could be committed.
    pub async fn check_ready(&self) -> Result<()> {
        self.health.check_ready().await
    }

    pub(super) async fn read(&self, sql: &str, params: Params<'_>) -> Result<Vec<Row>> {
        self.read_with(Planning::Free, PROMPT, sql, params).await
    }

    pub(super) async fn read_with(
        &self,
        planning: Planning,
        limit: Duration,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Vec<Row>> {
        let script = Script::reading(planning, limit, "COMMIT");
        self.query(script, sql, params).await
    }

    /// For orders and payments. A batch can be seen before it is durable, so this returns only once
    /// all that it saw is.
    pub(super) async fn read_durable(
        &self,
        planning: Planning,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Vec<Row>> {
        if !self.unlock_before_flush {
            return self.read_with(planning, PROMPT, sql, params).await;
        }
        // One message, so that a pooler cannot send its second half to another server.
        let end = "COMMIT; SELECT this_release.wait_until_durable() WHERE this_release.may_be_unflushed()";
        self.query_and_wait(Script::reading(planning, PROMPT, end), sql, params).await
    }

    /// For a statement that touches no stock, and so needs none of its locks.
    pub(super) async fn write(&self, sql: &str, params: Params<'_>) -> Result<Vec<Row>> {
        let begin = "SELECT this_release.prepare_to_write(1000, false)";
        self.query_and_wait(Script::writing(begin, "COMMIT"), sql, params).await
    }

    /// For a script that may end by waiting for a standby.
    pub(super) async fn query_and_wait(
        &self,
        script: Script,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Vec<Row>> {
        self.health.check_commits().await?;
        let rows = self.query(script, sql, params).await;
        if let Err(Error::Disconnected(_)) = rows {
            self.health.note_unconfirmed_commit();
        }
        rows
    }

    /// A transaction of one statement, in one round trip.
    pub(super) async fn query(
        &self,
        script: Script,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Vec<Row>> {
        let client = match script.only_reads {
            true => self.pools.take(self.reads).await?.for_reading(),
            false => self.pools.take(self.writes).await?,
        };
        let exchange = async {
            let statement = client.statement(sql).await?;
            let ((), rows, ()) = tokio::try_join!(
                biased;
                client.script(&script.begin),
                client.query(&statement, params),
                client.script(script.end),
            )?;
            Ok(rows)
        };
        let rows = timeout(script.limit, exchange).await;
        self.diagnosed(client.finish(rows)).await
    }

    pub(super) async fn diagnosed<T>(&self, result: Result<T>) -> Result<T> {
        match result {
            Err(error) => Err(self.health.diagnose(error).await),
            done => done,
        }
    }
}

/// What goes before and after a statement. The statement is planned for its parameters and for the
/// tables as they are now: a plan cached while they were empty would scan them for ever.
pub struct Script {
    begin: String,
    end: &'static str,
    limit: Duration,
    only_reads: bool,
}

impl Script {
    fn reading(planning: Planning, limit: Duration, end: &'static str) -> Self {
        let begin = format!("BEGIN READ ONLY; {}; {}", settings(limit), planning.settings());
        Self { begin, end, limit, only_reads: true }
    }

    /// Left to the server's default, the isolation level could fail every second caller.
    pub fn writing(first: &str, end: &'static str) -> Self {
        let begin = format!("BEGIN ISOLATION LEVEL READ COMMITTED; {first}; {}", settings(PROMPT));
        Self { begin, end, limit: PROMPT, only_reads: false }
    }
}

fn settings(limit: Duration) -> String {
    format!(
        "SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off; \
         SET LOCAL statement_timeout = {}",
        limit.as_millis(),
    )
}

#[derive(Clone, Copy)]
pub enum Planning {
    Free,
    /// Walk an index and stop when the page is full, whatever the statistics suggest.
    InIndexOrder,
    /// Sum whole tables in memory.
    Bulk,
}

impl Planning {
    fn settings(self) -> &'static str {
        match self {
            Self::Free => "",
            Self::InIndexOrder => "SET LOCAL enable_sort = off; SET LOCAL enable_hashagg = off",
            Self::Bulk => "SET LOCAL work_mem = '64MB'; SET LOCAL enable_sort = off",
        }
    }
}

/// The first column of every row.
pub fn column<T: postgres_types::FromSqlOwned>(rows: Vec<Row>) -> Result<Vec<T>> {
    Ok(rows.iter().map(|row| row.try_get(0)).collect::<Result<_, _>>()?)
}

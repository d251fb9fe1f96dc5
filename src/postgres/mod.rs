//! PostgreSQL. No other module has SQL in it.

mod batch;
mod connection;
mod error;
mod migrate;
mod queries;
mod rows;

use std::time::Duration;

use deadpool_postgres::{ClientWrapper, Object, Pool};
use postgres_types::ToSql;
use tokio_postgres::Row;

pub use connection::Database;
pub use error::{Error, Result};
pub use queries::events::FeedHead;
pub use queries::items::HistoryCursor;
pub use queries::orders::OrderFilter;
pub use queries::overview;
pub use queries::waiting_rooms::StoredDraw;
pub use queries::webhooks::{Attempt, Delivery, FailedDelivery, WebhookLag};

use crate::domain::Policy;

type Params<'a> = &'a [&'a (dyn ToSql + Sync)];

/// How long a query or a batch may take before its connection is given up.
const PROMPT: Duration = Duration::from_secs(5);
/// The same for work that grows with the data, such as an audit.
const PATIENT: Duration = Duration::from_secs(300);

/// Reads and writes have a pool each, so that a flood of look-ups cannot keep an operator out.
#[derive(Clone)]
pub struct Store {
    reads: Pool,
    writes: Pool,
    policy: Policy,
}

impl Store {
    /// Connects on demand. The connections are driven by the runtime that calls this.
    pub fn new(database: &Database, policy: Policy, readers: usize, writers: usize) -> Self {
        Self { reads: database.pool(readers), writes: database.pool(writers), policy }
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Succeeds if the database can take writes.
    pub async fn ping(&self) -> Result<()> {
        let sql = "SELECT current_setting('transaction_read_only') = 'on'";
        let probe = async |client: &Client| match client.one(sql, &[]).await?.try_get(0)? {
            true => Err(Error::Unreachable("the database is read-only".into())),
            false => Ok(()),
        };
        Client::borrow(&self.writes, PROMPT, probe).await
    }

    async fn read(&self, sql: &str, params: Params<'_>) -> Result<Vec<Row>> {
        self.read_with(Planning::Free, PROMPT, sql, params).await
    }

    async fn read_with(
        &self,
        planning: Planning,
        limit: Duration,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Vec<Row>> {
        query(&self.reads, &format!("BEGIN READ ONLY; {}", planning.settings()), limit, sql, params)
            .await
    }

    /// For a statement that touches no stock, and so needs none of its locks.
    async fn write(&self, sql: &str, params: Params<'_>) -> Result<Vec<Row>> {
        let begin = "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT stockade.prepare_to_write()";
        query(&self.writes, begin, PROMPT, sql, params).await
    }
}

/// A transaction of one statement, in one round trip. The statement is planned for its parameters
/// and for the tables as they are now: a plan cached while they were empty would scan them for ever.
async fn query(
    pool: &Pool,
    begin: &str,
    limit: Duration,
    sql: &str,
    params: Params<'_>,
) -> Result<Vec<Row>> {
    let begin = format!(
        "{begin}; SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off; \
         SET LOCAL statement_timeout = {}",
        limit.as_millis(),
    );
    Client::borrow(pool, limit, async |client| {
        let statement = client.prepare_cached(sql).await?;
        let ((), rows, ()) = futures_util::try_join!(
            client.batch_execute(&begin),
            client.query(&statement, params),
            client.batch_execute("COMMIT"),
        )?;
        Ok(rows)
    })
    .await
}

#[derive(Clone, Copy)]
enum Planning {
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

/// A pooled connection. Unless its work ends cleanly it is closed rather than returned, since it
/// may be in the middle of a statement or a transaction.
struct Client(Option<Object>);

impl Client {
    async fn borrow<T>(
        pool: &Pool,
        limit: Duration,
        work: impl AsyncFnOnce(&Client) -> Result<T>,
    ) -> Result<T> {
        let client = Self::take(pool).await?;
        let result = tokio::time::timeout(limit, work(&client)).await;
        client.finish(pool, result)
    }

    async fn take(pool: &Pool) -> Result<Self> {
        Ok(Self(Some(pool.get().await?)))
    }

    fn finish<T>(
        mut self,
        pool: &Pool,
        result: Result<Result<T>, tokio::time::error::Elapsed>,
    ) -> Result<T> {
        // A server that has gone silent on one connection has done so on the idle ones too.
        let result = result.inspect_err(|_| drop(pool.retain(|_, _| false)))?;
        if matches!(result, Ok(_) | Err(Error::Refused(_))) {
            drop(self.0.take());
        }
        result
    }

    async fn one(&self, sql: &str, params: Params<'_>) -> Result<Row> {
        Ok(self.query_one(&self.prepare_cached(sql).await?, params).await?)
    }

    async fn run(&self, sql: &str, params: Params<'_>) -> Result<u64> {
        Ok(self.execute(&self.prepare_cached(sql).await?, params).await?)
    }
}

impl std::ops::Deref for Client {
    type Target = ClientWrapper;

    fn deref(&self) -> &ClientWrapper {
        self.0.as_ref().expect("a client has its connection until its work is over")
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.0.take().map(Object::take));
    }
}

/// The first column of every row.
fn column<T: postgres_types::FromSqlOwned>(rows: Vec<Row>) -> Result<Vec<T>> {
    Ok(rows.iter().map(|row| row.try_get(0)).collect::<Result<_, _>>()?)
}

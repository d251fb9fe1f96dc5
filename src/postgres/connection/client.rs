//! One borrowed connection.

use std::{ops::Deref, pin::pin, sync::Arc, time::Duration};

use deadpool_postgres::{ClientWrapper, Object};
use postgres_types::ToSql;
use tokio::{runtime::Handle, sync::OwnedSemaphorePermit, time::timeout};
use tokio_postgres::{Row, Statement};

use super::Database;
use crate::postgres::error::{Error, Result};

pub type Params<'a> = &'a [&'a (dyn ToSql + Sync)];

/// In SQL, this stands for the schema that has this release's functions and types.
pub const THIS_RELEASE: &str = "this_release";

/// What all of a replica's connections share.
pub struct Server {
    pub database: Database,
    pub release_schema: String,
    pub runtime: Handle,
}

/// A connection, and the turns that were waited for to get it.
pub struct Loan {
    pub connection: Object,
    pub _turns: Vec<OwnedSemaphorePermit>,
}

/// Unless its work ends cleanly it is closed rather than returned to its pool, since it may be in
/// the middle of a statement or a transaction.
pub struct Client {
    loan: Option<Loan>,
    server: Arc<Server>,
    is_reusable: bool,
    is_reading: bool,
}

impl Client {
    pub(super) fn new(loan: Loan, server: Arc<Server>, is_reusable: bool) -> Self {
        Self { loan: Some(loan), server, is_reusable, is_reading: false }
    }

    /// If the work is abandoned, its query is cancelled. That must never happen to a write: a commit
    /// that is cancelled while it waits for a standby reports success.
    pub fn for_reading(mut self) -> Self {
        self.is_reading = true;
        self
    }

    /// Takes the result of the work, which had a time limit.
    pub fn finish<T>(
        mut self,
        result: Result<Result<T>, tokio::time::error::Elapsed>,
    ) -> Result<T> {
        self.is_reading = false;
        if result.is_err()
            && let Some(pool) = self.loan.as_ref().and_then(|loan| Object::pool(&loan.connection))
        {
            // A server that has gone silent on one connection has done so on the idle ones too.
            drop(pool.retain(|_, _| false));
        }
        if self.is_reusable && matches!(result, Ok(Ok(_) | Err(Error::Refused(_)))) {
            drop(self.loan.take());
        }
        result?
    }

    pub async fn statement(&self, sql: &str) -> Result<Statement, tokio_postgres::Error> {
        self.prepare_cached(&self.in_release(sql)).await
    }

    /// Statements with no parameters, in one message.
    pub async fn script(&self, sql: &str) -> Result<(), tokio_postgres::Error> {
        self.batch_execute(&self.in_release(sql)).await
    }

    pub async fn rows(&self, sql: &str, params: Params<'_>) -> Result<Vec<Row>> {
        Ok(self.query(&self.statement(sql).await?, params).await?)
    }

    pub async fn one(&self, sql: &str, params: Params<'_>) -> Result<Row> {
        Ok(self.query_one(&self.statement(sql).await?, params).await?)
    }

    pub async fn run(&self, sql: &str, params: Params<'_>) -> Result<u64> {
        Ok(self.execute(&self.statement(sql).await?, params).await?)
    }

    pub fn in_release(&self, sql: &str) -> String {
        sql.replace(THIS_RELEASE, &self.server.release_schema)
    }
}

impl Deref for Client {
    type Target = ClientWrapper;

    fn deref(&self) -> &ClientWrapper {
        &self.loan.as_ref().expect("a client has its connection until its work is over").connection
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        match self.loan.take() {
            Some(loan) if self.is_reading => {
                self.server.runtime.spawn(stop_reading(loan, self.server.database.clone()));
            }
            Some(loan) => drop(Object::take(loan.connection)),
            None => {}
        }
    }
}

/// PostgreSQL goes on with a query whose client has gone. This keeps the connection's place in its
/// pool until the query has ended, so that abandoned ones cannot pile up.
async fn stop_reading(loan: Loan, database: Database) {
    const GRACE: Duration = Duration::from_millis(100);
    const MOST_CANCELS: usize = 50;
    let mut cancels = 0;
    let is_sound = {
        // This is answered only after all that was sent before it.
        let mut ended = pin!(loan.connection.batch_execute(""));
        loop {
            match timeout(GRACE, &mut ended).await {
                // A cancel that was sent too late could still strike the connection's next user.
                Ok(ended) => break ended.is_ok() && cancels == 0,
                Err(_) if cancels == MOST_CANCELS => break false,
                Err(_) => database.cancel(&loan.connection).await,
            }
            cancels += 1;
        }
    };
    if !is_sound {
        drop(Object::take(loan.connection));
    }
}

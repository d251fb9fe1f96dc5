//! Ends a transaction, in the same flight as its last writes.

use std::{
    pin::pin,
    time::{Duration, Instant},
};

use futures_util::TryStreamExt;
use tokio::sync::oneshot;
use tokio_postgres::error::Severity;

use crate::postgres::{Client, Error, Result, error::describe};

/// Commits without waiting for the disk, which frees the locks, and then waits in a transaction of
/// its own. It is one message, so that a pooler cannot send its second half to another server.
const UNLOCK_THEN_WAIT: &str =
    "SET LOCAL synchronous_commit = off; COMMIT; SELECT this_release.wait_until_durable()";

#[derive(Default)]
pub struct Commit {
    unlock_before_flush: bool,
    written: Option<oneshot::Sender<()>>,
    /// Whether the last attempt may have been committed, whatever its result.
    pub may_have_landed: bool,
    /// How long the last attempt waited to be durable.
    pub wait: Duration,
}

impl Commit {
    /// With `written`, the locks are let go before the flush. It is told when they are about to be.
    pub fn new(written: Option<oneshot::Sender<()>>) -> Self {
        Self { unlock_before_flush: written.is_some(), written, ..Self::default() }
    }

    /// `writes` must send all of its statements when it is first polled. It yields `None` if it
    /// chose to write nothing.
    pub async fn after<T>(
        &mut self,
        client: &Client,
        writes: impl Future<Output = Result<Option<T>, tokio_postgres::Error>>,
    ) -> Result<Option<T>> {
        self.may_have_landed = true;
        let unlock_before_flush = self.unlock_before_flush;
        let writes = async {
            let written = writes.await;
            match &written {
                Ok(Some(_)) => drop(self.written.take().map(|written| written.send(()))),
                Ok(None) => self.may_have_landed = false,
                Err(error) => self.may_have_landed = !has_aborted(error),
            }
            written.map(|written| (written, Instant::now()))
        };
        // The commit's result counts only if the writes succeeded.
        let commit = async { Ok(commit(client, unlock_before_flush).await) };
        let ((written, written_at), committed) = tokio::try_join!(biased; writes, commit)?;
        self.wait = written_at.elapsed();
        committed.map(|()| written)
    }
}

/// Whether the server failed the statement, after which the commit can only roll back. A pooler that
/// has lost the server sends errors too, and they say nothing of the commit.
fn has_aborted(error: &tokio_postgres::Error) -> bool {
    error.as_db_error().is_some_and(|error| {
        error.parsed_severity() == Some(Severity::Error) && !error.code().code().starts_with("08")
    })
}

async fn commit(client: &Client, unlock_before_flush: bool) -> Result<()> {
    if !unlock_before_flush {
        return Ok(client.batch_execute("COMMIT").await?);
    }
    let mut answers = pin!(client.simple_query_raw(&client.in_release(UNLOCK_THEN_WAIT)).await?);
    for _set_and_commit in 0..2 {
        answers.try_next().await?;
    }
    // Whatever stops the wait, the commit before it stands, and may or may not last.
    let waited = answers.try_for_each(async |_| Ok(())).await;
    waited.map_err(|error| Error::Disconnected(describe(&error)))
}

//! Ends a transaction, in the same flight as its last writes.

use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use crate::postgres::{Client, Error, Result};

/// Commits without waiting for the disk, which frees the locks, and then waits in a transaction of
/// its own. It is one message, so that a pooler cannot send its second half to another server.
const UNLOCK_THEN_WAIT: &str =
    "SET LOCAL synchronous_commit = off; COMMIT; SELECT this_release.wait_until_durable()";

#[derive(Default)]
pub struct Commit {
    pub unlock_before_flush: bool,
    /// Told when all is written, and so the locks are about to be free.
    pub written: Option<oneshot::Sender<()>>,
    /// Whether the last attempt may have been committed, whatever its result.
    pub may_have_landed: bool,
    /// How long the last attempt waited to be durable.
    pub wait: Duration,
}

impl Commit {
    /// `writes` must send all of its statements when it is first polled. It yields `None` if it
    /// chose to write nothing.
    pub async fn after<T>(
        &mut self,
        client: &Client,
        writes: impl Future<Output = Result<Option<T>, tokio_postgres::Error>>,
    ) -> Result<Option<T>> {
        self.may_have_landed = true;
        let is_early = self.unlock_before_flush;
        let writes = async {
            let written = writes.await;
            match &written {
                Ok(Some(_)) => drop(self.written.take().map(|written| written.send(()))),
                Ok(None) => self.may_have_landed = false,
                // After an error from the server, the commit can only roll back.
                Err(error) => self.may_have_landed = error.as_db_error().is_none(),
            }
            Ok((written?, Instant::now()))
        };
        let commit = async {
            let ended = client.script(if is_early { UNLOCK_THEN_WAIT } else { "COMMIT" }).await;
            ended.map_err(|error| match Error::from(error) {
                // Whatever stopped the wait, the commit before it may stand.
                error if is_early => Error::Disconnected(error.to_string()),
                error => error,
            })
        };
        // The commit's result counts only if the writes succeeded.
        let ((written, written_at), committed) =
            tokio::try_join!(biased; writes, async { Ok::<_, Error>(commit.await) })?;
        self.wait = written_at.elapsed();
        committed.map(|()| written)
    }
}

//! When a transaction that failed is tried again.

use std::time::{Duration, Instant};

use super::commit::Commit;
use crate::postgres::{Error, Result, Store};

/// Long enough to outlast a frozen replica, whose transaction is ended after about two seconds.
const RETRY_FOR: Duration = Duration::from_secs(6);
const MAX_ATTEMPTS: usize = 10;

pub struct Retries {
    pub until: Instant,
    attempts: usize,
    /// An attempt may have been committed.
    pub is_unconfirmed: bool,
}

impl Retries {
    pub fn start() -> Self {
        Self { until: Instant::now() + RETRY_FOR, attempts: 0, is_unconfirmed: false }
    }

    /// Succeeds if there should be another attempt. `is_curable` may read [`Self::is_unconfirmed`].
    pub async fn after(
        &mut self,
        store: &Store,
        error: Error,
        commit: &mut Commit,
        is_curable: fn(&Self, &Error) -> bool,
    ) -> Result<()> {
        self.attempts += 1;
        let error = store.health.diagnose(error).await;
        if std::mem::take(&mut commit.may_have_landed) && matches!(error, Error::Disconnected(_)) {
            self.is_unconfirmed = true;
            store.health.note_unconfirmed_commit();
        }
        if is_curable(self, &error) && self.attempts < MAX_ATTEMPTS && Instant::now() < self.until {
            log::debug!("deciding again: {error}");
            return Ok(());
        }
        Err(if self.is_unconfirmed { Error::Unconfirmed(error.to_string()) } else { error })
    }
}

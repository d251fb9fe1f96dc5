//! An operator's edit, which may be large and may run statements of its own.

use std::time::Duration;

use tokio::time::timeout;

use super::{
    commit::Commit,
    locked::{Locking, lock_facts, record},
    retries::Retries,
};
use crate::{
    domain::{Changes, Ledger, Needs},
    postgres::{Client, Error, PATIENT, Result, Store, connection::Purpose},
};

const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL jit = off;
                     SET LOCAL plan_cache_mode = force_custom_plan";
/// Edits share a connection, so one that meets a lock soon gives way, and waits without it.
const FIRST_PATIENCE: Duration = Duration::from_millis(50);
const MOST_PATIENCE: Duration = Duration::from_secs(1);

impl Store {
    /// Runs `edit` under the locks of `needs`, then commits it with what it did to the ledger.
    /// If it fails, nothing is stored. After a conflict it is run again.
    pub(in crate::postgres) async fn edit<T>(
        &self,
        needs: &Needs,
        edit: impl AsyncFn(&Client, &mut Ledger) -> Result<T>,
    ) -> Result<T> {
        let bulk = self.writes == Purpose::Bulk;
        let (mut retries, mut commit) = (Retries::start(), Commit::default());
        let mut patience = if bulk { MOST_PATIENCE } else { FIRST_PATIENCE };
        loop {
            let attempt = async {
                self.health.check_commits().await?;
                let client = self.pools.take(self.writes).await?;
                let locking = Locking { patience, bulk, thorough: false };
                let exchange = self.edit_once(&client, needs, locking, &edit, &mut commit);
                let result = timeout(PATIENT, exchange).await;
                client.finish(result)
            };
            let error = match attempt.await {
                Ok(done) => return Ok(done),
                Err(error) => error,
            };
            // An edit has no key, so one that may have been committed is never repeated.
            let is_curable = |retries: &Retries, error: &Error| {
                !retries.is_unconfirmed
                    && matches!(error, Error::Conflict(_) | Error::Locked | Error::Disconnected(_))
            };
            let was_locked = matches!(error, Error::Locked);
            retries.after(self, error, &mut commit, is_curable).await?;
            match was_locked {
                true if bulk => self.end_frozen_writers().await,
                true => self.wait_for_holders(needs, retries.until).await?,
                false => {}
            }
            patience = (patience * 2).min(MOST_PATIENCE);
        }
    }

    async fn edit_once<T>(
        &self,
        client: &Client,
        needs: &Needs,
        locking: Locking,
        edit: &impl AsyncFn(&Client, &mut Ledger) -> Result<T>,
        commit: &mut Commit,
    ) -> Result<T> {
        let mut ledger = self.ledger(lock_facts(client, BEGIN, needs, locking).await?);
        let done = edit(client, &mut ledger).await;
        if let Err(Error::Refused(_)) = done {
            client.batch_execute("ROLLBACK").await?;
        }
        let (done, changes) = (done?, ledger.take_changes());
        drop(ledger);
        save_items(client, &changes).await?;
        record(client, &changes, commit).await?;
        Ok(done)
    }
}

async fn save_items(client: &Client, changes: &Changes) -> Result<()> {
    let Changes { created_items, edited_items, .. } = changes;
    if !created_items.is_empty() || !edited_items.is_empty() {
        let folded: Vec<_> = created_items.iter().map(|item| item.sku.folded()).collect();
        let save = "SELECT this_release.save_items($1, $2, $3)";
        client.run(save, &[created_items, &folded, edited_items]).await?;
    }
    Ok(())
}

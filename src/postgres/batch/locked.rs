//! The two round trips of a transaction that decides under its locks.

use std::time::Duration;

use super::commit::Commit;
use crate::{
    domain::{Changes, Facts, Needs},
    postgres::{Client, Result, wire::ChangesRow},
};

pub const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";
pub const LOCK_FACTS: &str = "SELECT this_release.lock_facts($1, $2, $3, $4)";
pub const RECORD: &str = "SELECT this_release.record($1)";

/// The arguments of `lock_facts` in sql/functions.
pub struct Locking {
    pub patience: Duration,
    pub bulk: bool,
    pub thorough: bool,
}

pub async fn lock_facts(
    client: &Client,
    begin: &str,
    needs: &Needs,
    locking: Locking,
) -> Result<Facts> {
    // Preparing takes round trips of its own, which should not be made with the locks held.
    client.statement(RECORD).await?;
    let statement = client.statement(LOCK_FACTS).await?;
    let lock_ms = locking.patience.as_millis() as i32;
    let params = [needs as _, &lock_ms as _, &locking.bulk as _, &locking.thorough as _];
    let ((), facts) = tokio::try_join!(biased; client.batch_execute(begin), client.query_one(&statement, &params))?;
    Ok(facts.try_get(0)?)
}

pub async fn record(client: &Client, changes: &Changes, commit: &mut Commit) -> Result<()> {
    let (statement, changes) = (client.statement(RECORD).await?, ChangesRow::of(changes));
    let writes = async { client.execute(&statement, &[&changes]).await.map(Some) };
    commit.after(client, writes).await.map(drop)
}

//! The one flight that stores a batch which was decided ahead: lock, verify, write and commit.

use std::time::Duration;

use super::{commit::Commit, locked::BEGIN};
use crate::{
    domain::{DecidedAhead, Facts, Needs},
    postgres::{Client, Params, Result, wire::ChangesRow},
};

pub const RECORD_IF_TRUE: &str = "SELECT * FROM this_release.record_if_true($1, $2, $3, $4)";

/// Returns the stock that it left, or `None` if an assumption failed and nothing was stored.
pub async fn record_if_true(
    client: &Client,
    decided: &DecidedAhead,
    needs: &Needs,
    patience: Duration,
    commit: &mut Commit,
) -> Result<Option<Facts>> {
    let statement = client.statement(RECORD_IF_TRUE).await?;
    let changes = ChangesRow::of(&decided.changes);
    let (assumed, lock_ms) = (&decided.assumptions, patience.as_millis() as i32);
    let params: Params = &[assumed, &needs.buyer_prints, &changes, &lock_ms];
    let writes = async {
        let ((), row) = tokio::try_join!(biased; client.batch_execute(BEGIN), client.query_one(&statement, params))?;
        Ok(row.try_get::<_, bool>("stored")?.then_some(row))
    };
    let Some(found) = commit.after(client, writes).await? else { return Ok(None) };
    Ok(Some(decided.stock_after(
        found.try_get("now")?,
        found.try_get("items")?,
        found.try_get("sales")?,
    )))
}

//! The one flight that stores a batch which was decided ahead: lock, verify, write and commit.

use std::time::Duration;

use super::{commit::Commit, locked::BEGIN};
use crate::{
    domain::{DecidedAhead, Facts, Needs},
    postgres::{Client, Params, Result, wire::ChangesRow},
};

pub const RECORD_IF_TRUE: &str =
    "SELECT * FROM this_release.record_if_true($1, $2, $3, $4, $5, $6)";

/// Stands for the state of some buyers' orders and some other orders.
#[derive(Clone, Copy)]
pub struct OrdersVersion(i64);

impl OrdersVersion {
    pub const NO_ORDERS: Self = Self(0);
}

/// Facts from one snapshot, unless the buyers have too many orders for those to be verified.
pub async fn read_ahead(client: &Client, needs: &Needs) -> Result<Option<(Facts, OrdersVersion)>> {
    // The version of all the buyers' orders is that of the returning ones', who are fewer.
    let sql = "SELECT facts, this_release.version_of_orders((facts).returning_buyers, $2, $3)
               FROM (SELECT this_release.read_facts($1) OFFSET 0) snapshot (facts)";
    let row =
        client.one(sql, &[needs, &needs.order_ids, &(needs.buyer_prints.len() as i32)]).await?;
    let Some(version) = row.try_get(1)? else { return Ok(None) };
    Ok(Some((row.try_get(0)?, OrdersVersion(version))))
}

/// Returns the stock that it left, or `None` if an assumption failed and nothing was stored.
pub async fn record_if_true(
    client: &Client,
    decided: &DecidedAhead,
    (needs, version): (&Needs, OrdersVersion),
    patience: Duration,
    commit: &mut Commit,
) -> Result<Option<Facts>> {
    let statement = client.statement(RECORD_IF_TRUE).await?;
    let changes = ChangesRow::of(&decided.changes);
    let (assumed, lock_ms) = (&decided.assumptions, patience.as_millis() as i32);
    let params: Params =
        &[assumed, &needs.buyer_prints, &needs.order_ids, &version.0, &changes, &lock_ms];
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

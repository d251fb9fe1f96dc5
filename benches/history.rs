//! A shop's past, written by SQL, since placing millions of orders would take minutes.

use anyhow::Result;
use serde_json::json;

use crate::lab::{PLENTY, Rig, item_settings};

const BATCH: u64 = 100;

/// One of the buyers that [`add_orders`] invents, from 0. The name is as long as a UUID.
pub fn buyer(number: u64) -> String {
    format!("past-buyer-{number:025}")
}

/// Adds about `count` orders of an item named `PAST`, shared among `buyers`, with their payments
/// and stock movements. In each batch of 100, 70 were paid and 30 expired. They have no events.
pub async fn add_orders(rig: &Rig, count: u64, buyers: u64) -> Result<()> {
    rig.server.add_item("PAST", PLENTY, item_settings(json!({}))).await;
    let sizes = format!(
        "SET bench.batches = {}; SET bench.buyers = {buyers}; {}",
        count.div_ceil(BATCH),
        include_str!("history.sql")
    );
    rig.execute(&sizes).await?;
    rig.execute("VACUUM (FREEZE, ANALYZE)").await
}

/// Adds the events of those orders, in the form in which 0.1.0 stores them.
pub async fn add_first_release_events(rig: &Rig) -> Result<()> {
    let events = r"
        INSERT INTO stockade.events (position, at, kinds, subjects)
        SELECT (SELECT head FROM stockade.feed FOR UPDATE)
                   + sum(cardinality(subjects)) OVER (ORDER BY at, step),
               at,
               decode(repeat(CASE cause WHEN 'placed' THEN '01' WHEN 'confirmed' THEN '02'
                                        ELSE '04' END, cardinality(subjects)), 'hex'),
               subjects
        FROM stockade.movements WHERE sku = 'PAST' AND cause <> 'created' ORDER BY at, step;
        UPDATE stockade.feed SET head = (SELECT max(position) FROM stockade.events)";
    rig.execute(events).await?;
    rig.execute("VACUUM (FREEZE, ANALYZE) stockade.events").await
}

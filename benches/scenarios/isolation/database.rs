//! Cases in which something holds a lock, or makes the database work hard.

use std::time::Duration;

use anyhow::{Result, ensure};
use reqwest::Method;
use serde_json::json;
use stockade::cli::load::{Connection, Load};
use tokio::time::sleep;

use super::scene::{OTHER_SALES, Outcome, Scene, other_item, timed};
use crate::{
    harness::Answer,
    history,
    lab::{HOT, connect, item_settings, resident_megabytes, time_until},
    report::whole,
    traffic::{self, random_name},
};

/// The locked item is being ordered and has a hold that falls due. So has each of the others.
pub async fn locked_item(scene: &Scene<'_>) -> Result<Outcome> {
    let (others, database) = (scene.watch_others().await?, connect(&scene.rig.database_url).await?);
    let skus = (0..OTHER_SALES).map(other_item).chain([HOT.into()]);
    let holds = scene.hold(skus, json!({"hold_seconds": 1})).await?;
    let ids = holds[..OTHER_SALES].iter().map(|(id, _)| id.parse());
    let ids = ids.collect::<Result<Vec<uuid::Uuid>, _>>()?;

    let session = scene.lock_hot_item().await?;
    let _buyers = scene.keep_ordering(&[HOT], 20);
    let locked = timed(async move {
        sleep(scene.lab.run_length).await;
        Ok(session.batch_execute("ROLLBACK").await?)
    });
    let expired = async {
        sleep(Duration::from_secs(1)).await;
        let held = "SELECT FROM stockade.orders WHERE id = ANY ($1) AND status = 'held'";
        time_until(async || Ok(database.query(held, &[&ids]).await?.is_empty())).await
    };
    let ((window, ()), late) = tokio::try_join!(locked, expired)?;
    let figure = format!("Others' holds expire {:.2} s late", late.as_secs_f64());
    Ok(Outcome { others: others.finish(&window).await?, figure })
}

/// Two of the items exist and are being ordered. The rest are new.
pub async fn import(scene: &Scene<'_>) -> Result<Outcome> {
    let server = &scene.rig.server;
    scene.rig.add_items(2, json!({})).await?;
    let item = |number| {
        format!(r#"{{"sku":"ITEM-{number}","name":"Wool jacket, style {number}","quantity":5}}"#)
    };
    let items: Vec<_> = (0..scene.lab.sized(200_000)).map(item).collect();
    let body = format!(r#"{{"counts":"add","items":[{}]}}"#, items.join(","));
    let request = server.request(Method::POST, "/v1/admin/import").header("Idempotency-Key", "key");

    let (others, buyers) =
        (scene.watch_others().await?, scene.keep_ordering(&["ITEM-0", "ITEM-1"], 40));
    let before = resident_megabytes(server.process.pid())?;
    let (window, report) = timed(async { Ok(Answer::to(request.body(body)).await) }).await?;
    ensure!(report.expect(200)["applied"] == true, "the items were not imported");
    drop(buyers);
    let others = others.finish(&window).await?;
    sleep(Duration::from_secs(2)).await;
    let after = resident_megabytes(server.process.pid())?;
    let seconds = (window.end - window.start).as_secs_f64();
    let figure = format!("It takes {seconds:.1} s; {before:.0} MB before, {after:.0} MB 2 s after");
    Ok(Outcome { others, figure })
}

/// A buyer with 100,000 orders asks again and again for a sold-out item that has a limit.
pub async fn heavy_buyer(scene: &Scene<'_>) -> Result<Outcome> {
    history::add_orders(&scene.rig, scene.lab.sized(100_000), 1).await?;
    scene.rig.server.add_item("GONE", 0, item_settings(json!({}))).await;
    let (length, targets) = (scene.lab.run_length / 2, scene.rig.targets()?);
    let (_, usual) = scene.amid_others(scene.refusal_rate(length)).await?;

    let order = traffic::order(&history::buyer(0), &["GONE"]);
    let retry = async |connection: &mut Connection<'_>, _| {
        connection.post("/v1/orders", Some(&random_name()), &order).await;
    };
    let both = async {
        let retries = Load::lasting(length, 1).run(&targets, retry);
        let (retries, rate) = tokio::join!(retries, scene.refusal_rate(length));
        ensure!(retries?.count(409) > 0, "the heavy buyer was never refused");
        rate
    };
    let (others, rate) = scene.amid_others(both).await?;
    let figure = format!("{} other refusals/s, {:.2}x the usual", whole(rate), rate / usual);
    Ok(Outcome { others, figure })
}

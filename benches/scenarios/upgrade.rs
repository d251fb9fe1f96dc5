//! Migrating a large database that 0.1.0 filled.

use std::time::Instant;

use anyhow::{Result, ensure};

use crate::{
    baselines::Design,
    harness::stockade,
    history,
    lab::{Lab, Site},
    report::{Findings, whole},
};

pub async fn run(lab: &Lab, findings: &mut Findings) -> Result<()> {
    if !lab.builds().contains(&Design::OtherBuild) {
        return Ok(());
    }
    let (rig, size) = (lab.local(Design::OtherBuild, 0, &[]).await?, lab.sized(5_000_000));
    history::add_orders(&rig, size, size).await?;
    history::add_first_release_events(&rig).await?;
    rig.execute("CHECKPOINT").await?;
    let orders = rig.orders().await?;
    let events = rig.count("SELECT head FROM stockade.feed").await?;
    let (url, last) = (rig.database_url.clone(), format!("/v1/events?after={}", events - 1));
    let last_event = rig.server.get(&last).await.expect(200)["data"][0].take();
    ensure!(last_event["type"] == "order.expired", "the feed was not filled: {last_event}");
    drop(rig);

    let started = Instant::now();
    ensure!(stockade().arg("migrate").env("DATABASE_URL", url).status()?.success());
    let seconds = started.elapsed().as_secs_f64();

    let rig = lab.start(Site::LOCAL, Design::Stockade, &[]).await?;
    let now = rig.server.get(&last).await.expect(200);
    ensure!(crate::harness::includes(&now["data"][0], &last_event), "{last_event} became {now}");
    ensure!(rig.orders().await? == orders, "the migration changed the number of orders");
    findings.table("`stockade migrate` | Seconds");
    findings.row(format!(
        "From {}, with {} orders and {} events | {seconds:.2}",
        lab.name(Design::OtherBuild),
        whole(orders as f64),
        whole(events as f64),
    ));
    Ok(())
}

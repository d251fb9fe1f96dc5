//! How long things take that happen once: a drop, an expiry, a recovery.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nix::sys::signal::Signal;
use serde_json::json;
use stockade::cli::load::Load;

use crate::{
    harness::Server,
    lab::{CONNECTIONS, HOT, Lab, PLENTY, POSTGRES, connect, time_until},
    report::{Findings, median_of, whole},
    traffic::{self, amid_orders, buy_hot, random_name},
};

pub async fn run(lab: &mut Lab, findings: &mut Findings) -> Result<()> {
    let rounds = lab.rounds;
    findings.table("Event | Seconds");
    let mut row = |event: &str, seconds: f64| findings.row(format!("{event} | {seconds:.2}"));
    let seconds = median_of(rounds, async || drop_of_a_thousand(lab).await).await?;
    row("1,000 units and 100,000 buyers, until the last has an answer", seconds);
    for holds in [10_000, 100_000] {
        let seconds = median_of(rounds, async || expiry(lab, holds).await).await?;
        let holds = whole(holds as f64);
        row(
            &format!("{holds} holds due together, until all are on sale again, amid orders"),
            seconds,
        );
    }
    let seconds = median_of(rounds, async || database_returns(lab).await).await?;
    row("From PostgreSQL's return after a crash to the first order", seconds);
    let seconds = median_of(rounds, async || replica_freezes(lab).await).await?;
    row("From a replica's freezing with the lock to another's first order", seconds);
    Ok(())
}

async fn drop_of_a_thousand(lab: &Lab) -> Result<f64> {
    let rig = lab.stockade(1000, &[]).await?;
    let load = Load { visits: 100_000, ..Load::lasting(Duration::MAX, CONNECTIONS) };
    let report = traffic::run(&rig, load, buy_hot).await?.report;
    ensure!([report.count(201), report.count(409), rig.orders().await?] == [1000, 99_000, 1000]);
    Ok(report.elapsed.as_secs_f64())
}

async fn expiry(lab: &Lab, holds: u64) -> Result<f64> {
    let rig = lab.stockade(PLENTY, &[]).await?;
    traffic::fill(&rig, holds, || HOT.into(), "").await?;
    // Placing them took a while, so their ends are moved to one instant.
    let database = connect(&rig.database_url).await?;
    let align = "UPDATE stockade.orders SET expires_at = now() + interval '3 s';
                 UPDATE stockade.deadlines SET due_at = now() + interval '3 s'";
    database.batch_execute(align).await?;
    let due = database.query_one("SELECT min(due_at) FROM stockade.deadlines", &[]).await?;
    let due: std::time::SystemTime = due.get(0);
    tokio::time::sleep(
        due.duration_since(std::time::SystemTime::now())? - Duration::from_millis(300),
    )
    .await;

    let returned = "SELECT coalesce(sum(available), 0)::bigint FROM stockade.movements
                    WHERE sku = $1 AND at >= $2 AND cause = 'expired'";
    let all_back = time_until(async || {
        tokio::time::sleep(Duration::from_millis(15)).await;
        Ok(database.query_one(returned, &[&HOT, &due]).await?.get::<_, i64>(0) == holds as i64)
    });
    amid_orders(&rig, CONNECTIONS, HOT, all_back).await?;
    Ok(due.elapsed()?.as_secs_f64())
}

async fn first_order(server: &Server) -> Result<()> {
    time_until(async || Ok(server.buy(&random_name(), HOT).await.status == 201)).await.map(drop)
}

async fn database_returns(lab: &mut Lab) -> Result<f64> {
    let rig = lab.stockade(PLENTY, &[]).await?;
    let outage = async {
        lab.postgres.crash();
        lab.postgres.start(POSTGRES)?;
        let returned = Instant::now();
        first_order(&rig.server).await?;
        Ok(returned.elapsed().as_secs_f64())
    };
    amid_orders(&rig, CONNECTIONS, HOT, outage).await
}

async fn replica_freezes(lab: &Lab) -> Result<f64> {
    let rig = lab.stockade(PLENTY, &[]).await?;
    let (other, database) =
        (Server::start(&rig.database_url, &[]), connect(&rig.database_url).await?);
    other.add_item("WARM", 1, json!({})).await;
    let victim = nix::unistd::Pid::from_raw(rig.server.process.pid() as i32);
    let freeze = async {
        loop {
            nix::sys::signal::kill(victim, Signal::SIGSTOP)?;
            let frozen = Instant::now();
            tokio::time::sleep(Duration::from_millis(50)).await;
            let probe = "SELECT FROM stockade.items WHERE sku = $1 FOR UPDATE SKIP LOCKED";
            let holds_the_lock = database.query(probe, &[&HOT]).await?.is_empty();
            if holds_the_lock {
                first_order(&other).await?;
            }
            nix::sys::signal::kill(victim, Signal::SIGCONT)?;
            if holds_the_lock {
                return Ok(frozen.elapsed().as_secs_f64());
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    amid_orders(&rig, CONNECTIONS, HOT, freeze).await
}

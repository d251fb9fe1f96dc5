//! More connections, arrivals and SKUs than the server is comfortable with.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;
use stockade::cli::load::{Connection, Load};

use crate::{
    harness::{ADMIN, Client},
    lab::{HOT, Lab, PLENTY, Rig, item_settings, peak_megabytes},
    report::{Findings, median, whole},
    traffic::{self, buy, buy_many},
};

const SKU: &str = "IN-A-SALE";
const MILLION: u64 = 1_000_000;

struct Flood {
    goodput: f64,
    shed: f64,
    megabytes: f64,
    pause_millis: f64,
}

pub async fn run(lab: &Lab, findings: &mut Findings) -> Result<()> {
    let usual = Load { duration: 2 * lab.run_length, ..lab.load() };
    let crowd = Load { connections: 10_000, ..usual };
    let mut floods = [(); 5].map(|()| Vec::new());
    for _ in 0..lab.rounds {
        let (single, batched) = (flood(lab, usual, 1).await?, flood(lab, usual, 100).await?);
        let thrice = Load { rate: Some(3.0 * single.goodput), ..crowd };
        let thrice_batched =
            Load { rate: Some(3.0 * batched.goodput / 100.0), connections: 2000, ..usual };
        floods[0].push(single);
        floods[1].push(flood(lab, crowd, 1).await?);
        floods[2].push(flood(lab, thrice, 1).await?);
        floods[3].push(batched);
        floods[4].push(flood(lab, thrice_batched, 100).await?);
    }
    let figure = |row: usize, of: fn(&Flood) -> f64| median(floods[row].iter().map(of));
    findings.table("Load | Committed/s | Of peak | 503s a second | Peak MB | A pause, ms");
    for (row, (label, peak)) in [
        ("256 connections", 0),
        ("10,000 connections", 0),
        ("3x that rate of arrivals, on 10,000 connections", 0),
        ("Batches of 100, 256 connections", 3),
        ("3x that rate of batches, on 2,000 connections", 3),
    ]
    .into_iter()
    .enumerate()
    {
        let goodput = figure(row, |flood| flood.goodput);
        findings.row(format!(
            "{label} | {} | {:.2}x | {} | {:.0} | {:.0}",
            whole(goodput),
            goodput / figure(peak, |flood| flood.goodput),
            whole(figure(row, |flood| flood.shed)),
            figure(row, |flood| flood.megabytes),
            figure(row, |flood| flood.pause_millis),
        ));
    }
    memory(lab, findings).await
}

/// Floods an item in a sale with requests of `size` orders, and then, under the same flood,
/// pauses that sale from a new connection.
async fn flood(lab: &Lab, load: Load, size: usize) -> Result<Flood> {
    let rig = lab.stockade(0, &[]).await?;
    rig.server.add_sale("drop", json!({})).await;
    rig.server.add_item(SKU, PLENTY, item_settings(json!({"sale": "drop"}))).await;
    let visit = async |connection: &mut Connection<'_>, _| match size {
        1 => _ = buy(connection, &[SKU]).await,
        _ => _ = buy_many(connection, size, || SKU.into(), "").await,
    };
    let run = traffic::run(&rig, load, &visit).await?;

    let (url, (began, under_way)) = (rig.server.url.clone(), std::sync::mpsc::channel());
    let operator = std::thread::spawn(move || {
        let client = Client::new(url, ADMIN);
        under_way.recv().ok();
        std::thread::sleep(Duration::from_secs(1));
        let started = Instant::now();
        let pause = client.patch("/v1/admin/sales/drop", json!({"paused": true}));
        actix::System::new().block_on(pause).expect(200);
        started.elapsed()
    });
    let again = async |connection: &mut Connection<'_>, number| {
        if number == 0 {
            began.send(()).ok();
        }
        visit(connection, number).await;
    };
    Load { duration: Duration::from_secs(2), ..load }.run(&rig.targets()?, again).await?;
    Ok(Flood {
        goodput: run.committed_rate,
        shed: run.report.rate(503),
        megabytes: peak_megabytes(rig.server.process.pid())?,
        pause_millis: operator.join().expect("the pause succeeds").as_secs_f64() * 1000.0,
    })
}

async fn memory(lab: &Lab, findings: &mut Findings) -> Result<()> {
    findings.table("After | Peak MB");
    let mut row = |label: &str, rig: &Rig| {
        let megabytes = peak_megabytes(rig.server.process.pid());
        megabytes.map(|megabytes| findings.row(format!("{label} | {megabytes:.0}")))
    };
    let mut rig = lab.stockade(PLENTY, &[]).await?;
    rig.server.buy("first", HOT).await.expect(201);
    row("Start-up and one order", &rig)?;

    let each_once = Load { visits: MILLION, duration: Duration::MAX, ..lab.load() };
    let visit = async |connection: &mut Connection<'_>, number| {
        buy(connection, &[format!("ITEM-{number}")]).await;
    };
    ensure!(traffic::run(&rig, each_once, &visit).await?.report.count(422) == MILLION);
    row("Orders for a million unknown SKUs", &rig)?;

    rig.add_items(MILLION, json!({})).await?;
    rig.server = crate::harness::Server::start(&rig.database_url, &[]);
    ensure!(traffic::run(&rig, each_once, &visit).await?.report.count(201) == MILLION);
    row("Orders for a million different items", &rig)
}

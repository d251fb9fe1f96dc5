//! An operator's bulk work, through the command line, and webhooks.

use std::{
    fmt::Write,
    process::Stdio,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::{Duration, Instant},
};

use actix_web::{App, HttpServer, web};
use anyhow::{Result, ensure};

use crate::{
    lab::{HOT, Lab, PLENTY, Rig, peak_megabytes, time_until},
    report::{Findings, median, median_of, whole},
    traffic::{self, buy_hot},
};

pub async fn run(lab: &Lab, findings: &mut Findings) -> Result<()> {
    findings.table("Command | Seconds | Its peak MB");
    let mut row = |label: &str, runs: Vec<(f64, f64)>| {
        let (seconds, megabytes): (Vec<_>, Vec<_>) = runs.into_iter().unzip();
        findings.row(format!("{label} | {:.2} | {:.0}", median(seconds), median(megabytes)));
    };
    let file = lab.scratch("stock.csv").display().to_string();
    let mut csv = String::from("sku,name,quantity,price,currency\n");
    for number in 0..100_000 {
        writeln!(csv, "{},Item {number},{},19.90,EUR", traffic::random_name(), number % 500 + 1)?;
    }
    std::fs::write(&file, csv)?;
    let (mut created, mut added) = (Vec::new(), Vec::new());
    for _ in 0..lab.rounds {
        let rig = lab.stockade(0, &[]).await?;
        created.push(timed(&rig, &["import", &file])?);
        added.push(timed(&rig, &["import", &file, "--add"])?);
    }
    row("`import`, 100,000 new items", created);
    row("`import --add`, the same items", added);
    let rig = lab.stockade(PLENTY, &[]).await?;
    traffic::fill(&rig, 300_000, || HOT.into(), "").await?;
    traffic::fill(&rig, 700_000, || HOT.into(), r#","confirm":true"#).await?;
    let exports = (0..lab.rounds).map(|_| timed(&rig, &["export", "orders"]));
    row("`export orders`, a million", exports.collect::<Result<_>>()?);
    drop(rig);
    webhooks(lab, findings).await
}

/// Seconds, and the command's peak memory.
fn timed(rig: &Rig, arguments: &[&str]) -> Result<(f64, f64)> {
    let started = Instant::now();
    let mut child = rig.command(arguments).stdout(Stdio::null()).spawn()?;
    let mut megabytes = 0.0;
    loop {
        megabytes = peak_megabytes(child.id()).unwrap_or(megabytes);
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "{arguments:?} failed");
            return Ok((started.elapsed().as_secs_f64(), megabytes));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

async fn webhooks(lab: &Lab, findings: &mut Findings) -> Result<()> {
    const EVENTS: u64 = 50_000;
    static RECEIVED: AtomicU64 = AtomicU64::new(0);
    let receiver = HttpServer::new(|| {
        let accept = async |_: web::Bytes| RECEIVED.fetch_add(1, Relaxed).to_string();
        let hang = async || std::future::pending::<String>().await;
        App::new().route("/quick", web::post().to(accept)).route("/stuck", web::post().to(hang))
    });
    let receiver = receiver.workers(1).disable_signals().bind("127.0.0.1:0")?;
    let address = receiver.addrs()[0];
    let receiver = actix::spawn(receiver.run());
    let deploy = async |url: &str| {
        let secret = ("STOCKADE_WEBHOOK_SECRET", "a-secret-for-the-benchmark");
        lab.stockade(PLENTY, &[("STOCKADE_WEBHOOK_URL", url), secret]).await
    };

    findings.table("Webhooks | A second");
    let deliveries = median_of(lab.rounds, async || {
        let rig = deploy(&format!("http://{address}/quick")).await?;
        let (started, before) = (Instant::now(), RECEIVED.load(Relaxed));
        traffic::fill(&rig, EVENTS, || HOT.into(), "").await?;
        time_until(async || Ok(RECEIVED.load(Relaxed) - before >= EVENTS)).await?;
        Ok(EVENTS as f64 / started.elapsed().as_secs_f64())
    });
    findings.row(format!("Deliveries to a local receiver | {}", whole(deliveries.await?)));

    let stuck = format!("http://{address}/stuck");
    let dead = format!("http://127.0.0.1:{}/", stockade::cli::local::free_port()?);
    let mut rates = [(); 3].map(|()| Vec::new());
    for _ in 0..lab.rounds {
        for (url, rates) in [None, Some(&stuck), Some(&dead)].into_iter().zip(&mut rates) {
            let rig = match url {
                Some(url) => deploy(url).await?,
                None => lab.stockade(PLENTY, &[]).await?,
            };
            rates.push(traffic::run(&rig, lab.load(), buy_hot).await?.committed_rate);
        }
    }
    let labels = ["no endpoint", "an endpoint that never answers", "an endpoint that is down"];
    for (label, rates) in labels.into_iter().zip(rates) {
        findings.row(format!("Orders, with {label} | {}", whole(median(rates))));
    }
    receiver.abort();
    Ok(())
}

//! `stockade rehearse`: a test sale under a crowd, and a check of what was promised.

mod crowd;
mod promises;

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Serialize;
use serde_json::json;

use self::{
    crowd::{Crowd, HOLD_SECONDS},
    promises::{Counts, Evidence, Promise, StoredOrder},
};
use super::{audit, sale};
use crate::cli::{
    client::{Client, Page, Refusal},
    output::{Output, counted, remark, spinner},
};
use crate::{
    app::{allow_many_connections, termination},
    cli::load,
    domain::Code,
};

/// How long after their end abandoned holds may take to come back, on a server that is busy.
const EXPIRY_PATIENCE: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub struct Args {
    /// How many buyers come
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    buyers: u32,
    /// How many units they compete for [default: a quarter of the buyers]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    units: Option<u32>,
    /// How many requests may be under way at once
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u16).range(2..=10_000))]
    connections: u16,
    /// How many buyers arrive a second [default: as many as are answered]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    rate: Option<u32>,
}

#[derive(Serialize)]
struct Report {
    ok: bool,
    sale: String,
    buyers: u32,
    units: u32,
    connections: u16,
    #[serde(flatten)]
    speed: Speed,
    /// How often each thing happened in the rush.
    outcomes: BTreeMap<String, u64>,
    promises: Vec<Promise>,
}

#[derive(Serialize)]
struct Speed {
    requests: u64,
    seconds: f64,
    requests_per_second: f64,
    latency_ms: BTreeMap<&'static str, f64>,
}

const PERCENTILES: [(&str, f64); 5] =
    [("p50", 50.0), ("p90", 90.0), ("p99", 99.0), ("p99.9", 99.9), ("max", 100.0)];

pub async fn run(args: Args, client: &Client, out: &Output) -> Result<()> {
    allow_many_connections();
    let interrupted = termination()?;
    // This name is the sale's, the item's and the start of every buyer's id, so none of them can
    // clash with a real one.
    let name = format!("rehearsal-{:012x}", rand::random::<u64>() >> 16);
    let sale = json!({"id": name, "name": "Rehearsal", "test": true, "per_buyer_limit": 1,
                      "starts_at": "2000-01-01T00:00:00Z"});
    match client.post("/v1/admin/sales", &sale).bytes().await {
        // The name is random, so if it is taken, an earlier attempt of ours succeeded unanswered.
        Err(error) if !Refusal::caused(&error, Code::AlreadyExists) => {
            return Err(error.context(format!("cannot create the test sale {name}")));
        }
        _ => {}
    }

    let report = tokio::select! {
        report = rehearse(&args, &name, client) => report,
        () = interrupted => Err(anyhow!("interrupted")),
    };
    let removed = remove(&name, client).await;
    if removed.is_ok() && !out.json {
        remark(&format!("Removed the test sale {name}."));
    }
    let verdict = report.and_then(|report| {
        out.report(&report, Report::describe)?;
        let broken = report.promises.iter().filter(|promise| !promise.kept).count();
        ensure!(report.ok, "{} broke", counted(broken, "promise"));
        Ok(())
    });
    match (verdict, removed) {
        (Err(failure), Err(leftover)) => Err(leftover.context(format!("{failure:#}"))),
        (verdict, removed) => verdict.and(removed),
    }
}

async fn remove(name: &str, client: &Client) -> Result<()> {
    match sale::delete(name, client).await {
        Err(error) if Refusal::caused(&error, Code::NotFound) => Ok(()),
        removed => removed
            .with_context(|| format!("the test sale is left, for `stockade sale delete {name}`")),
    }
}

async fn rehearse(args: &Args, name: &str, client: &Client) -> Result<Report> {
    let Args { buyers, connections, rate, .. } = *args;
    let units = args.units.unwrap_or(buyers.div_ceil(4));
    let item = json!({"sku": name, "sale": name, "quantity": units, "price": {"amount": 1000, "currency": "USD"}});
    client.post("/v1/admin/items", &item).bytes().await.context("cannot create the test item")?;

    let crowd =
        Crowd::new(name, load::Target::new(&client.url, &client.token)?, connections.into());
    let speed = Speed::of(&crowd.rush(buyers, rate).await?);
    let outcomes = crowd.outcomes();
    let after_rush = wait_for_holds(name, client).await?;
    // More latecomers than units, so that the last unit is fought over too.
    crowd.latecomers(buyers, (units - crowd.paid().min(units)) + u32::from(connections)).await?;

    let evidence = Evidence {
        units: units.into(),
        heard: crowd.into_heard(),
        held_after_rush: after_rush.held,
        counts: counts(name, client).await?,
        orders: stored_orders(name, client).await?,
        findings: audit::fetch(client, Some(name)).await?.findings.len(),
    };
    let promises = evidence.check();
    let ok = promises.iter().all(|promise| promise.kept);
    Ok(Report { ok, sale: name.into(), buyers, units, connections, speed, outcomes, promises })
}

async fn counts(name: &str, client: &Client) -> Result<Counts> {
    client.get(&format!("/v1/items/{name}")).send().await
}

async fn wait_for_holds(name: &str, client: &Client) -> Result<Counts> {
    let _waiting = spinner("Waiting for abandoned holds to expire");
    let until = Instant::now() + Duration::from_secs(HOLD_SECONDS) + EXPIRY_PATIENCE;
    loop {
        let counts = counts(name, client).await?;
        if counts.held == 0 || Instant::now() > until {
            return Ok(counts);
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

async fn stored_orders(name: &str, client: &Client) -> Result<Vec<StoredOrder>> {
    let _reading = spinner("Reading the orders back");
    let orders: Page<StoredOrder> =
        client.list("/v1/orders", &[("sale", name)], usize::MAX).await?;
    Ok(orders.data)
}

impl Speed {
    fn of(load: &load::Report) -> Self {
        Self {
            requests: load.statuses.values().sum(),
            seconds: load.elapsed.as_secs_f64(),
            requests_per_second: load.answer_rate(),
            latency_ms: PERCENTILES
                .map(|(name, share)| (name, load.percentile_millis(share)))
                .into(),
        }
    }
}

impl Report {
    fn describe(&self) -> Vec<String> {
        let Speed { requests, seconds, requests_per_second, latency_ms } = &self.speed;
        let latency = PERCENTILES.map(|(name, _)| format!("{name} {:.1} ms", latency_ms[name]));
        let outcomes: Vec<_> =
            self.outcomes.iter().map(|(what, count)| format!("{count} {what}")).collect();
        let (buyers, units) = (counted(self.buyers, "buyer"), counted(self.units, "unit"));
        let mut lines = vec![
            format!("Crowd       {buyers} for {units}, over {} connections", self.connections),
            format!("In the rush {}", outcomes.join(", ")),
            format!(
                "Throughput  {requests_per_second:.0} requests a second ({requests} in {seconds:.2} s)"
            ),
            format!("Latency     {}", latency.join(", ")),
            String::new(),
        ];
        lines.extend(self.promises.iter().map(|Promise { promise, kept, evidence }| {
            format!("{}  {promise}: {evidence}", if *kept { "kept  " } else { "BROKEN" })
        }));
        lines
    }
}

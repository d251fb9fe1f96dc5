//! What changes as orders pile up.

use std::{
    cell::RefCell,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use stockade::load::{Connection, Load};

use crate::{
    harness::{cart, escape, with},
    lab::{HOT, Lab, PLENTY, Rig},
    report::{Findings, brief, median_of, whole},
    traffic::{self, any_item, buy_hot},
};

const LONG_RUN_WINDOWS: usize = 12;
const WINDOW: Duration = Duration::from_secs(10);

pub async fn run(lab: &Lab, findings: &mut Findings) -> Result<()> {
    let rate = async |rig: &Rig| Ok(traffic::run(rig, lab.load(), buy_hot).await?.committed_rate);
    let from_empty =
        median_of(lab.rounds, async || rate(&lab.stockade(PLENTY, &[]).await?).await).await?;
    findings.table("Orders on one item | Committed/s | Against empty");
    let mut row = |label: &str, rate: f64| {
        findings.row(format!("{label} | {} | {:.2}x", whole(rate), rate / from_empty));
    };
    row("From empty", from_empty);

    let rig = lab.stockade(PLENTY, &[]).await?;
    let windows = long_run(&rig, lab.load()).await?;
    row(
        "A 2-minute run from empty: its slowest 10 s",
        windows.iter().copied().fold(f64::MAX, f64::min),
    );
    row("The same run: its last 10 s", windows[LONG_RUN_WINDOWS - 1]);
    traffic::fill(&rig, 5_000_000_u64.saturating_sub(rig.orders().await?), || HOT.into(), "")
        .await?;
    let stored = format!("Starting from {} orders", whole(rig.orders().await? as f64));
    row(&stored, median_of(lab.rounds, async || rate(&rig).await).await?);
    Ok(())
}

/// The rate of orders in each window.
async fn long_run(rig: &Rig, load: Load) -> Result<Vec<f64>> {
    let (started, counts) = (Instant::now(), RefCell::new([0.0; LONG_RUN_WINDOWS + 1]));
    let visit = async |connection: &mut Connection<'_>, _| {
        if traffic::buy(connection, &[HOT]).await.status == 201 {
            let window = (started.elapsed().as_secs() / WINDOW.as_secs()) as usize;
            counts.borrow_mut()[window.min(LONG_RUN_WINDOWS)] += 1.0 / WINDOW.as_secs_f64();
        }
    };
    traffic::run(rig, Load { duration: WINDOW * LONG_RUN_WINDOWS as u32, ..load }, visit).await?;
    Ok(counts.into_inner()[..LONG_RUN_WINDOWS].to_vec())
}

/// A million orders: the oldest few are rare in every way, so that a scan would show.
pub async fn shop_with_history(lab: &Lab) -> Result<(Rig, Value)> {
    let rig = lab.stockade(PLENTY, &[]).await?;
    for sale in ["small", "large"] {
        rig.server.add_sale(sale, json!({})).await;
    }
    rig.server.add_item("RARE", 10, json!({"sale": "small"})).await;
    rig.add_items(1000, json!({"sale": "large"})).await?;
    let paid =
        with(cart("early", &[("RARE", 1)]), json!({"confirm": true, "payment_reference": "pi_1"}));
    let oldest = rig.server.place("first", paid).await.expect(201);
    let dropped = rig.server.buy("early", "RARE").await.expect(201);
    rig.server.act(&dropped, "cancel", json!({})).await.expect(200);
    traffic::fill(&rig, 300_000, || any_item(1000), "").await?;
    traffic::fill(&rig, 700_000, || HOT.into(), r#","confirm":true"#).await?;
    Ok((rig, oldest))
}

pub async fn searches(lab: &Lab, findings: &mut Findings) -> Result<()> {
    let (rig, oldest) = shop_with_history(lab).await?;
    let (id, time) =
        oldest["id"].as_str().zip(oldest["created_at"].as_str()).context("no order")?;
    let soon_after = (time.parse::<jiff::Timestamp>()? + Duration::from_millis(500)).to_string();
    findings.table("A page of up to 100, among a million orders | Entries | ms");
    for path in [
        "/v1/orders",
        "/v1/orders?buyer=early",
        "/v1/orders?buyer=early&idempotency_key=first",
        "/v1/orders?payment_reference=pi_1",
        "/v1/orders?sku=HOT-ITEM",
        "/v1/orders?sku=ITEM-7",
        "/v1/orders?sku=RARE",
        "/v1/orders?sale=large",
        "/v1/orders?sale=small",
        "/v1/orders?status=held",
        "/v1/orders?status=confirmed",
        "/v1/orders?status=cancelled",
        "/v1/orders?sku=HOT-ITEM&status=cancelled",
        "/v1/orders?sku=RARE&status=confirmed",
        "/v1/orders?created_after=TIME",
        "/v1/orders?created_before=TIME",
        "/v1/orders/ID",
        "/v1/items",
        "/v1/admin/items/HOT-ITEM/history",
        "/v1/events?after=500000",
        "/v1/admin/overview",
        "/v1/admin/audit",
    ] {
        let url = path.replace("TIME", &escape(&soon_after)).replace("ID", id);
        let entries = rig.server.get(&url).await.expect(200)["data"].as_array().map(Vec::len);
        let time = async || {
            let started = Instant::now();
            rig.server.request(reqwest::Method::GET, &url).send().await?.bytes().await?;
            Ok(started.elapsed().as_secs_f64() * 1000.0)
        };
        let entries = entries.map_or(String::new(), |entries| entries.to_string());
        findings
            .row(format!("`{path}` | {entries} | {}", brief(median_of(lab.rounds, time).await?)));
    }
    Ok(())
}

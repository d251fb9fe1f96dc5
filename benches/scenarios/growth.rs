//! What changes as orders pile up.

use std::{
    cell::RefCell,
    time::{Duration, Instant},
};

use anyhow::Result;
use stockade::cli::load::{Connection, Load};

use super::scale::{self, Shop, Size, Timings};
use crate::{
    lab::{HOT, Lab, PLENTY, Rig},
    report::{Findings, median_of, whole},
    traffic::{self, buy_hot},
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

    let small = Shop::open(lab, Size::SMALL).await?;
    small.fill().await?;
    let in_small = Timings::take(lab, &small).await?;
    drop(small);

    // The long run's orders are most of the large shop's, which saves placing millions twice.
    let large = Shop::open(lab, Size::LARGE).await?;
    let rig = &large.rig;
    let windows = long_run(rig, lab.load()).await?;
    row(
        "A 2-minute run from empty: its slowest 10 s",
        windows.iter().copied().fold(f64::MAX, f64::min),
    );
    row("The same run: its last 10 s", windows[LONG_RUN_WINDOWS - 1]);
    large.fill().await?;
    let stored = format!("Starting from {} orders", whole(rig.orders().await? as f64));
    row(&stored, median_of(lab.rounds, async || rate(rig).await).await?);
    scale::compare(&in_small, &Timings::take(lab, &large).await?, findings);
    Ok(())
}

pub async fn sustained(lab: &Lab, findings: &mut Findings) -> Result<()> {
    let windows = long_run(&lab.stockade(PLENTY, &[]).await?, lab.load()).await?;
    findings.table("A 2-minute run from empty | Committed/s | Against its start");
    for (label, rate) in [
        ("Its first 10 s", windows[0]),
        ("Its slowest 10 s", windows.iter().copied().fold(f64::MAX, f64::min)),
        ("Its last 10 s", windows[LONG_RUN_WINDOWS - 1]),
        ("All of it", windows.iter().sum::<f64>() / LONG_RUN_WINDOWS as f64),
    ] {
        findings.row(format!("{label} | {} | {:.2}x", whole(rate), rate / windows[0]));
    }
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

//! The load generator against wrk, to show that it is not what limits the figures.

use std::process::Command;

use anyhow::{Context, Result};

use crate::{
    baselines::Design,
    harness::SHOP,
    lab::{CONNECTIONS, HOT, Lab, PLENTY, Rig},
    report::{Findings, median, whole},
    traffic::{self, buy_hot},
};

pub async fn run(lab: &Lab, findings: &mut Findings) -> Result<()> {
    findings.table("Requests/s | This generator | wrk");
    for design in [Design::Empty, Design::Stockade] {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        let deploy = async || lab.deploy(design, design.tunings()[0], PLENTY).await;
        for _ in 0..lab.rounds {
            ours.push(traffic::run(&deploy().await?, lab.load(), buy_hot).await?.report.rate(201));
            theirs.push(wrk(&deploy().await?, lab.run_length.as_secs())?);
        }
        let [ours, theirs] = [ours, theirs].map(median).map(whole);
        findings.row(format!("{} | {ours} | {theirs}", design.label()));
    }
    Ok(())
}

fn wrk(rig: &Rig, seconds: u64) -> Result<f64> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/order.lua");
    let mut wrk = Command::new("wrk");
    wrk.args(["-t1", &format!("-c{CONNECTIONS}"), &format!("-d{seconds}s"), "-s", script]);
    let output = wrk.args([&rig.server.url, "--", SHOP, HOT]).output();
    let output = String::from_utf8(output.context("cannot run wrk: `scripts/need wrk`")?.stdout)?;
    let rate = output.lines().find_map(|line| line.strip_prefix("Requests/sec:"));
    Ok(rate.with_context(|| format!("wrk printed no rate: {output}"))?.trim().parse()?)
}

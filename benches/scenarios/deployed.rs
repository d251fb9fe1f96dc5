//! The designs as they are deployed: on several replicas, with their stores across a network, and
//! commits that wait as if for a standby.

use std::time::Duration;

use anyhow::{Result, ensure};
use stockade::cli::load::Load;

use super::{designs::tune, realistic};
use crate::{
    baselines::{Design, Tuning},
    lab::{Lab, PLENTY, Site},
    proxy,
    report::{Findings, brief, median, whole},
    traffic::{self, Run, buy_hot},
};

const ROUND_TRIP: Duration = Duration::from_micros(400);
const WARM_UP: Duration = Duration::from_millis(250);
const TRIAL: Duration = Duration::from_millis(750);
const RIVALS: [Design; 2] = [Design::RedisLua, Design::SkipLocked];

#[derive(Clone, Copy, PartialEq)]
enum Traffic {
    OneItem,
    Realistic,
}

struct Row {
    name: String,
    design: Design,
    site: Site,
    traffic: Traffic,
    tuning: Tuning,
    runs: Vec<Run>,
}

impl Row {
    fn median(&self, figure: impl Fn(&Run) -> f64) -> f64 {
        median(self.runs.iter().map(figure))
    }
}

pub async fn fastest(lab: &Lab, findings: &mut Findings) -> Result<()> {
    use {Design::*, Traffic::*};
    let one_item = lab.builds().iter().chain(&RIVALS).map(|&design| (design, OneItem));
    let entrants = one_item.chain(lab.builds().iter().map(|&build| (build, Realistic)));
    let rows = race(lab, entrants, lab.rounds, findings).await?;

    let rate = |design, replicas, traffic| {
        let is_it = |row: &&Row| {
            (row.design, row.site.replicas, row.traffic) == (design, replicas, traffic)
        };
        Some(rows.iter().find(is_it)?.median(|run| run.committed_rate))
    };
    let mut ratios = Vec::new();
    for (traffic, replicas, rival, its_replicas) in [
        (OneItem, 4, Stockade, 1),
        (OneItem, 4, OtherBuild, 4),
        (OneItem, 1, OtherBuild, 1),
        (OneItem, 4, RedisLua, 4),
        (OneItem, 1, RedisLua, 1),
        (OneItem, 4, SkipLocked, 4),
        (OneItem, 1, SkipLocked, 1),
        (Realistic, 4, Stockade, 1),
        (Realistic, 4, OtherBuild, 4),
        (Realistic, 1, OtherBuild, 1),
    ] {
        let rival_name = if rival == Stockade { "itself on 1".into() } else { lab.name(rival) };
        let what = format!("{}, against {rival_name}", setting(replicas, traffic));
        let rates = rate(Stockade, replicas, traffic).zip(rate(rival, its_replicas, traffic));
        ratios.extend(rates.map(|(ours, theirs)| (what, ours, theirs)));
    }
    if !ratios.is_empty() {
        findings.table("Committed/s on | Stockade | Other | Ratio");
    }
    for (what, ours, theirs) in ratios {
        findings.ratio(&what, ours, theirs);
    }
    Ok(())
}

pub async fn classics(lab: &Lab, findings: &mut Findings) -> Result<()> {
    let is_left = |design: &Design| *design != Design::Empty && !RIVALS.contains(design);
    let designs = Design::ALL.into_iter().filter(is_left);
    race(lab, designs.map(|design| (design, Traffic::OneItem)), 1, findings).await.map(drop)
}

fn setting(replicas: usize, traffic: Traffic) -> String {
    let traffic = if traffic == Traffic::OneItem { "one item" } else { "realistic traffic" };
    format!("{replicas} replica{}, {traffic}", if replicas == 1 { "" } else { "s" })
}

/// Takes the rows in turn, round after round, so that a noisy moment favours none.
async fn race(
    lab: &Lab,
    entrants: impl Iterator<Item = (Design, Traffic)>,
    rounds: usize,
    findings: &mut Findings,
) -> Result<Vec<Row>> {
    let (delay, added) = proxy::calibrate(&lab.postgres.url("postgres"), ROUND_TRIP).await?;
    let mut rows = Vec::new();
    for (design, traffic) in entrants {
        let mut has_template = false;
        for replicas in [1, 4] {
            let name = format!("{}, {}", lab.name(design), setting(replicas, traffic));
            if !lab.wants(&name) {
                continue;
            }
            if traffic == Traffic::Realistic && !std::mem::replace(&mut has_template, true) {
                realistic::prepare(lab, design).await?;
            }
            let site = Site { replicas, delay: Some(delay) };
            let trial =
                async |tuning| Ok(one_item(lab, site, design, tuning, TRIAL).await?.committed_rate);
            let tuning = tune(design.tunings_at(site), trial).await?;
            rows.push(Row { name, design, site, traffic, tuning, runs: Vec::new() });
        }
    }
    if rows.is_empty() {
        return Ok(rows);
    }
    for _ in 0..rounds {
        for Row { name, design, site, traffic, tuning, runs } in &mut rows {
            let run = match traffic {
                Traffic::OneItem => one_item(lab, *site, *design, *tuning, lab.run_length).await?,
                Traffic::Realistic => realistic::run(lab, *site, *design).await?,
            };
            eprintln!("    {name}: {}", whole(run.committed_rate));
            runs.push(run);
        }
    }

    let millis = added.as_secs_f64() * 1000.0;
    findings.note(format!("The proxy added {millis:.2} ms to a round trip, measured at rest."));
    findings.table("Design | Workers, pool | Requests/s | Committed/s | p50 ms | p99 ms");
    for row in &rows {
        let at = |percentile| brief(row.median(|run| run.report.percentile_millis(percentile)));
        findings.row(format!(
            "{} | {} | {} | {} | {} | {}",
            row.name,
            row.design.describe(row.tuning),
            whole(row.median(|run| run.report.answer_rate())),
            whole(row.median(|run| run.committed_rate)),
            at(50.0),
            at(99.0),
        ));
    }
    Ok(rows)
}

async fn one_item(
    lab: &Lab,
    site: Site,
    design: Design,
    tuning: Tuning,
    duration: Duration,
) -> Result<Run> {
    let rig = lab.deploy_at(site, design, tuning, PLENTY).await?;
    // Each connection to a store is opened, and its statements prepared, across the network.
    let warm_up = traffic::run(&rig, Load { duration: WARM_UP, ..lab.load() }, buy_hot).await?;
    let run = traffic::run(&rig, Load { duration, ..lab.load() }, buy_hot).await?;
    let (answered, statuses) = (run.report.count(201), &run.report.statuses);
    ensure!(answered == run.report.latency.len(), "{design:?}: {statuses:?}");
    ensure!(rig.orders().await? == warm_up.report.count(201) + answered, "{design:?} lost rows");
    Ok(run)
}

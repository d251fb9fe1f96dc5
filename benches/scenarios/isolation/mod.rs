//! One thing must not stall another: what other sales see while each of these goes on.

mod callers;
mod database;
mod scene;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;

use scene::{Outcome, Scene};

use crate::{
    baselines::Design,
    lab::Lab,
    report::{Findings, brief},
};

type Case = for<'a> fn(&'a Scene<'a>) -> LocalBoxFuture<'a, Result<Outcome>>;

const CASES: [(&str, Case); 7] = [
    ("An item is locked by a SQL session", |scene| Box::pin(database::locked_item(scene))),
    ("An import of 200,000 items", |scene| Box::pin(database::import(scene))),
    ("A heavy buyer retries", |scene| Box::pin(database::heavy_buyer(scene))),
    ("20,000 buyers poll their orders", |scene| Box::pin(callers::polling(scene))),
    ("130 audits are abandoned", |scene| Box::pin(callers::abandoned_audits(scene))),
    ("Waiting callers hang up", |scene| Box::pin(callers::hanging_up(scene))),
    ("400 bodies stall", |scene| Box::pin(callers::stalled_bodies(scene))),
];

pub async fn run(lab: &Lab, findings: &mut Findings) -> Result<()> {
    for (case, play) in CASES {
        for &build in lab.builds() {
            let name = lab.name(build);
            if !lab.wants(&format!("{case}, {name}")) {
                continue;
            }
            // A build that stalls takes long over each run, and its figures are plain from one.
            let rounds = if build == Design::Stockade { lab.rounds } else { 1 };
            let mut outcomes = Vec::new();
            for _ in 0..rounds {
                outcomes.push(play(&Scene::open(lab, build).await?).await?);
            }
            let failures = outcomes.iter().map(|outcome| outcome.others.failures).max();
            outcomes.sort_by(|a, b| a.others.p99_millis.total_cmp(&b.others.p99_millis));
            let Outcome { others, figure } = &outcomes[rounds / 2];
            if findings.markdown.is_empty() {
                findings.table("While | Build | Others' p99 ms | Others' 503s | Its own figure");
            }
            let (p99, failures) = (brief(others.p99_millis), failures.unwrap_or(0));
            findings.row(format!("{case} | {name} | {p99} | {failures} | {figure}"));
        }
    }
    Ok(())
}

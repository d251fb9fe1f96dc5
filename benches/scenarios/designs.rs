//! The designs side by side, on one hot item.

use std::{cell::RefCell, collections::HashMap, time::Duration};

use anyhow::{Context, Result, ensure};
use stockade::cli::load::{Connection, Load};

use crate::{
    baselines::{Design, Tuning},
    lab::{CONNECTIONS, HOT, Lab, PLENTY, POSTGRES, Rig, connect},
    report::{Bar, Findings, bar_chart, brief, median, whole},
    traffic::{self, Run, buy_hot, random_name},
};

const SHORT: Duration = Duration::from_secs(1);
const SCARCE: u64 = 1000;

struct Entrant {
    design: Design,
    tuning: Tuning,
    refusal_tuning: Tuning,
    runs: Vec<Run>,
    retries: Vec<f64>,
    refusal_rates: Vec<f64>,
}

impl Entrant {
    fn median(&self, figure: impl Fn(&Run) -> f64) -> f64 {
        median(self.runs.iter().map(figure))
    }

    fn committed(&self) -> f64 {
        self.median(|run| run.committed_rate)
    }

    fn refusals(&self) -> f64 {
        median(self.refusal_rates.iter().copied())
    }

    fn percentiles(&self) -> String {
        let at = |percentile| brief(self.median(|run| run.report.percentile_millis(percentile)));
        [50.0, 99.0, 99.9].map(at).join(" | ")
    }
}

/// The candidate with the best `trial`. Where there are only two, each gets a second try.
pub async fn tune(
    candidates: Vec<Tuning>,
    trial: impl AsyncFn(Tuning) -> Result<f64>,
) -> Result<Tuning> {
    let mut best = (0.0, candidates[0]);
    let tries = match candidates.len() {
        1 => 0,
        2 => 2,
        _ => 1,
    };
    for tuning in candidates.repeat(tries) {
        let rate = trial(tuning).await?;
        if rate > best.0 {
            best = (rate, tuning);
        }
    }
    Ok(best.1)
}

async fn refusal_rate(lab: &Lab, design: Design, tuning: Tuning, length: Duration) -> Result<f64> {
    let (rig, _) = sell_out(lab, design, tuning).await?;
    Ok(traffic::run(&rig, Load::lasting(length, CONNECTIONS), buy_hot).await?.report.answer_rate())
}

async fn enter(lab: &Lab, design: Design) -> Result<Entrant> {
    let selling = async |tuning| {
        let rig = lab.deploy(design, tuning, PLENTY).await?;
        let run = traffic::run(&rig, Load::lasting(SHORT, CONNECTIONS), buy_hot).await?;
        Ok(if design == Design::Empty { run.report.rate(201) } else { run.committed_rate })
    };
    let tuning = tune(design.tunings(), selling).await?;
    // Refusals take no lock, so the small pool that is best for selling would hold them back.
    let refusal_tuning = match design {
        Design::RedisLua => {
            tune(design.tunings(), async |tuning| refusal_rate(lab, design, tuning, SHORT).await)
                .await?
        }
        Design::Empty | Design::RedisLuaDurable => tuning,
        _ => Tuning { pool: 16, ..tuning },
    };
    Ok(Entrant {
        design,
        tuning,
        refusal_tuning,
        runs: vec![],
        retries: vec![],
        refusal_rates: vec![],
    })
}

/// Takes the designs in turn, round after round, so that a noisy moment favours none.
async fn race(lab: &Lab, designs: &[Design]) -> Result<Vec<Entrant>> {
    let mut entrants = Vec::new();
    for &design in designs {
        entrants.push(enter(lab, design).await?);
    }
    for _ in 0..lab.rounds {
        for Entrant { design, tuning, refusal_tuning, runs, retries, refusal_rates } in
            &mut entrants
        {
            let rig = lab.deploy(*design, *tuning, PLENTY).await?;
            let run = traffic::run(&rig, lab.load(), buy_hot).await?;
            let answered = run.report.count(201);
            ensure!(answered == run.report.latency.len(), "{design:?}: {:?}", run.report.statuses);
            ensure!(
                *design == Design::Empty || rig.orders().await? == answered,
                "{design:?} lost rows"
            );
            let retried = rig.server.get("/retries").await.body.as_f64().unwrap_or(0.0);
            retries.push(retried / answered as f64);
            runs.push(run);
            drop(rig);

            refusal_rates
                .push(refusal_rate(lab, *design, *refusal_tuning, lab.run_length / 2).await?);
        }
    }
    Ok(entrants)
}

/// Offers `SCARCE` units to buyers who may have exactly that many: 50 who try 20 times each for
/// their two, among 900 who try once. Returns the number of orders that resulted.
async fn sell_out(lab: &Lab, design: Design, tuning: Tuning) -> Result<(Rig, u64)> {
    let rig = lab.deploy(design, tuning, SCARCE as i64).await?;
    let visit = async |connection: &mut Connection<'_>, number: u64| {
        let buyer = if number % 38 < 20 { number / 38 * 38 } else { number };
        let order = traffic::order(&format!("buyer-{buyer}"), &[HOT]);
        connection.post("/v1/orders", Some(&random_name()), &order).await;
    };
    let load = Load { visits: 50 * 38, ..Load::lasting(Duration::MAX, CONNECTIONS) };
    traffic::run(&rig, load, visit).await?;
    let orders = rig.orders().await?;
    Ok((rig, orders))
}

/// Units oversold, buyers over their limit, and units left although a buyer was refused. Half of
/// the stock is offered in a second sale, so that demand exceeds it.
async fn exactness(lab: &Lab, design: Design, tuning: Tuning) -> Result<(u64, i64, u64)> {
    let (rig, orders) = sell_out(lab, design, tuning).await?;
    let greedy =
        "SELECT count(*) FROM (SELECT FROM stockade.orders GROUP BY buyer HAVING count(*) > 2) b";
    let over_limit = connect(&rig.database_url).await?.query_one(greedy, &[]).await?.get(0);
    let more = Load { visits: SCARCE, ..Load::lasting(Duration::MAX, CONNECTIONS) };
    drop(rig);
    let rig = lab.deploy(design, tuning, SCARCE as i64 / 2).await?;
    traffic::run(&rig, more, buy_hot).await?;
    Ok((rig.orders().await?.saturating_sub(SCARCE / 2), over_limit, SCARCE.saturating_sub(orders)))
}

/// Kills the store that decides, in mid-run, and counts the answered orders that never reach
/// PostgreSQL after it is started again.
async fn lost_in_a_crash(lab: &mut Lab, design: Design, tuning: Tuning) -> Result<i64> {
    let mut rig = lab.deploy(design, tuning, PLENTY).await?;
    let (targets, answered) = (rig.targets()?, RefCell::new(Vec::new()));
    let visit = async |connection: &mut Connection<'_>, _| {
        let buyer = random_name();
        let order = traffic::order(&buyer, &[HOT]);
        if connection.post("/v1/orders", Some("key"), &order).await.status == 201 {
            answered.borrow_mut().push(buyer);
        }
    };
    let crash = async {
        tokio::time::sleep(SHORT * 3 / 4).await;
        match rig.redis.as_mut().zip(design.redis_settings()) {
            Some((redis, settings)) => {
                redis.crash();
                redis.start(settings)
            }
            None => {
                lab.postgres.crash();
                lab.postgres.start(POSTGRES)
            }
        }
    };
    let (report, restarted) =
        tokio::join!(Load::lasting(SHORT, CONNECTIONS).run(&targets, visit), crash);
    report.map_err(anyhow::Error::from).and(restarted)?;
    ensure!(!answered.borrow().is_empty(), "{design:?} answered no order before the crash");
    traffic::drain(&rig).await;
    let lost = "SELECT count(*) FROM (SELECT unnest($1::text[]) EXCEPT SELECT buyer FROM stockade.orders) lost";
    Ok(connect(&rig.database_url).await?.query_one(lost, &[&answered.into_inner()]).await?.get(0))
}

/// Latency when orders arrive at `rate` whatever the answers do, if the design can keep up.
async fn at_fixed_rate(lab: &Lab, entrant: &Entrant, rate: f64) -> Result<String> {
    if entrant.median(|run| run.report.answer_rate()) < rate {
        return Ok("too slow".into());
    }
    let rig = lab.deploy(entrant.design, entrant.tuning, PLENTY).await?;
    traffic::run(&rig, Load { visits: 512, ..lab.load() }, buy_hot).await?;
    let report = traffic::run(&rig, Load { rate: Some(rate), ..lab.load() }, buy_hot).await?.report;
    Ok([50.0, 99.0, 99.9].map(|percentile| brief(report.percentile_millis(percentile))).join(" / "))
}

/// The median of `figure` for each of the entrants that are among `designs`, taken in turns.
async fn rematch(
    lab: &Lab,
    entrants: &[Entrant],
    designs: &[Design],
    figure: impl AsyncFn(&Entrant) -> Result<f64>,
) -> Result<HashMap<Design, f64>> {
    let mut figures = HashMap::<_, Vec<_>>::new();
    for _ in 0..lab.rounds {
        for entrant in entrants.iter().filter(|entrant| designs.contains(&entrant.design)) {
            figures.entry(entrant.design).or_default().push(figure(entrant).await?);
        }
    }
    Ok(figures.into_iter().map(|(design, figures)| (design, median(figures))).collect())
}

async fn ratios(lab: &Lab, entrants: &[Entrant], findings: &mut Findings) -> Result<()> {
    use Design::*;
    let alone = rematch(lab, entrants, &[Stockade, OtherBuild, Guarded], async |entrant| {
        let rig = lab.deploy(entrant.design, entrant.design.tunings()[0], PLENTY).await?;
        let run = traffic::run(&rig, Load::lasting(SHORT, 1), buy_hot).await?;
        Ok(run.report.percentile_millis(50.0))
    });
    let alone = alone.await?;
    let crowded = rematch(lab, entrants, &[Stockade, OtherBuild, RedisLua], async |entrant| {
        let rig = lab.deploy(entrant.design, entrant.tuning, PLENTY).await?;
        let load = Load { connections: 2048, ..lab.load() };
        Ok(traffic::run(&rig, load, buy_hot).await?.committed_rate)
    });
    let crowded = crowded.await?;
    let each = |figure: fn(&Entrant) -> f64| -> HashMap<_, _> {
        entrants.iter().map(|entrant| (entrant.design, figure(entrant))).collect()
    };
    let (orders, refusals) = (each(Entrant::committed), each(Entrant::refusals));
    let best_sql = [ForUpdate, Versioned, Guarded, UniqueLock, SkipLocked]
        .into_iter()
        .filter(|design| orders.contains_key(design))
        .max_by(|a, b| orders[a].total_cmp(&orders[b]))
        .context("no per-order SQL took part")?;
    let (sql, other) = (best_sql.label(), lab.name(OtherBuild));

    findings.table("Stockade against | Stockade | Other | Ratio");
    for (what, figures, rival) in [
        ("Redis Lua with a queue, committed orders/s", &orders, RedisLua),
        ("The same, with 2,048 connections", &crowded, RedisLua),
        (&format!("The best per-order SQL ({sql}), committed orders/s"), &orders, best_sql),
        ("Redis Lua, refusals/s", &refusals, RedisLua),
        ("The empty handler, refusals/s", &refusals, Empty),
        ("The guarded UPDATE, ms for one client alone", &alone, Guarded),
        (&format!("{other}, committed orders/s"), &orders, OtherBuild),
        (&format!("{other}, with 2,048 connections"), &crowded, OtherBuild),
        (&format!("{other}, refusals/s"), &refusals, OtherBuild),
        (&format!("{other}, ms for one client alone"), &alone, OtherBuild),
    ] {
        if let Some(&theirs) = figures.get(&rival) {
            findings.ratio(what, figures[&Stockade], theirs);
        }
    }
    Ok(())
}

fn speed_table(lab: &Lab, entrants: &[Entrant], findings: &mut Findings) {
    findings.table(
        "Design | Workers, pool | Requests/s | Committed/s | p50 ms | p99 ms | p99.9 ms | Retries an order | Refusals/s",
    );
    for entrant in entrants {
        let tuning = entrant.design.describe(entrant.tuning);
        findings.row(format!(
            "{} | {tuning} | {} | {} | {} | {:.2} | {}",
            lab.name(entrant.design),
            whole(entrant.median(|run| run.report.answer_rate())),
            whole(entrant.committed()),
            entrant.percentiles(),
            median(entrant.retries.iter().copied()),
            whole(entrant.refusals()),
        ));
    }
}

pub async fn headline(lab: &Lab, findings: &mut Findings) -> Result<()> {
    let rivals = [Design::Guarded, Design::RedisLua, Design::SkipLocked, Design::Empty];
    let entrants = race(lab, &[lab.builds(), &rivals].concat()).await?;
    speed_table(lab, &entrants, findings);
    ratios(lab, &entrants, findings).await
}

pub async fn all(lab: &mut Lab, findings: &mut Findings) -> Result<()> {
    let entrants = race(lab, &Design::ALL).await?;
    speed_table(lab, &entrants, findings);
    ratios(lab, &entrants, findings).await?;

    findings.table(
        "Design | Oversold | Buyers over their limit | Refused with stock left | Lost in a crash | ms at 1,000/s | ms at 25,000/s",
    );
    let mut bars = Vec::new();
    for entrant in entrants.iter().filter(|entrant| entrant.design != Design::Empty) {
        let Entrant { design, tuning, .. } = *entrant;
        let (oversold, over_limit, unsold) = exactness(lab, design, entrant.refusal_tuning).await?;
        let lost = lost_in_a_crash(lab, design, tuning).await?;
        let slow = at_fixed_rate(lab, entrant, 1000.0).await?;
        let fast = at_fixed_rate(lab, entrant, 25_000.0).await?;
        findings.row(format!(
            "{} | {oversold} | {over_limit} | {unsold} | {lost} | {slow} | {fast}",
            design.label()
        ));
        let flaws = [
            (oversold > 0, "oversold"),
            (lost > 0, "lost orders"),
            (over_limit > 0, "broke the buyer limit"),
            (unsold > 0, "left stock unsold"),
        ];
        let flaw = flaws.into_iter().find_map(|(seen, flaw)| seen.then_some(flaw));
        bars.push(Bar { label: design.label(), value: entrant.committed(), flaw });
    }
    findings.chart = Some(bar_chart("Committed orders a second, on one item", bars));
    Ok(())
}

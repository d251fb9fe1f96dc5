//! Traffic as a real sale has it: several items, returning buyers, double clicks, payments that
//! come later and holds that expire, in a shop that has a past.

use std::{
    cell::RefCell,
    collections::{BTreeMap, VecDeque},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use rand::{random_bool, random_range, seq::IndexedRandom};
use serde_json::json;
use stockade::cli::load::{Connection, Load, Report, Target};

use crate::{
    baselines::Design,
    history,
    lab::{CONNECTIONS, Lab, Site},
    report::whole,
    traffic::{self, Run, any_item, random_name},
};

const ITEMS: u64 = 12;
const PAST_ORDERS: u64 = 1_000_000;
const RETURNING: f64 = 0.3;
const DOUBLE_CLICKS: f64 = 0.1;
const PAYING: f64 = 0.7;
/// Far shorter than a real one, so that holds expire within a run as fast as they are left.
const HOLD: Duration = Duration::from_secs(2);
const TIME_TO_PAY: std::ops::Range<Duration> = Duration::from_millis(200)..Duration::from_secs(1);

fn template(build: Design) -> String {
    format!("past_of_{build:?}")
}

/// Fills a database, on that build's own schema, for each run to copy.
pub async fn prepare(lab: &Lab, build: Design) -> Result<()> {
    let rig = lab.local(build, 0, &[]).await?;
    rig.server
        .add_sale("drop", json!({"per_buyer_limit": 4, "hold_seconds": HOLD.as_secs()}))
        .await;
    rig.add_items(ITEMS, json!({"sale": "drop"})).await?;
    history::add_orders(&rig, lab.sized(PAST_ORDERS), lab.sized(PAST_ORDERS)).await?;
    lab.keep_as_template(rig, &template(build)).await
}

/// The committed rate counts new orders only: payments, repeats and expiry come on top.
pub async fn run(lab: &Lab, site: Site, build: Design) -> Result<Run> {
    lab.new_database(&template(build)).await?;
    let rig = lab.start(site, build, &[]).await?;
    let crowd = Crowd {
        past_buyers: lab.sized(PAST_ORDERS),
        buyers: RefCell::default(),
        replicas: (0..site.replicas).map(|_| RefCell::default()).collect(),
    };
    // By the end of this, payments and expiry have begun.
    crowd.visit_for(HOLD, &rig.targets()?).await?;
    let started = jiff::Timestamp::now();
    let report = crowd.visit_for(lab.run_length, &rig.targets()?).await?;

    let overdue = "SELECT count(*) FROM stockade.orders
                   WHERE status = 'held' AND expires_at < now() - interval '1 s'";
    let overdue = rig.count(overdue).await?;
    let placed = format!("SELECT count(*) FROM stockade.orders WHERE created_at >= '{started}'");
    let placed = rig.count(&placed).await?;
    let statuses = &report.statuses;
    ensure!(statuses.keys().all(|status| [200, 201, 409].contains(status)), "{statuses:?}");
    eprintln!("    answers: {statuses:?}; holds over 1 s overdue: {}", whole(overdue as f64));
    Ok(Run { committed_rate: placed as f64 / report.elapsed.as_secs_f64(), report })
}

struct Crowd {
    past_buyers: u64,
    /// Those who first came in this run.
    buyers: RefCell<Vec<String>>,
    replicas: Vec<RefCell<FollowUps>>,
}

/// What is to be sent to one replica before any new order.
#[derive(Default)]
struct FollowUps {
    /// The key and the body of each.
    second_clicks: VecDeque<(String, String)>,
    /// Orders' ids, by when they are paid.
    payments: BTreeMap<Instant, String>,
}

impl Crowd {
    async fn visit_for(&self, duration: Duration, targets: &[Target]) -> Result<Report> {
        let load = Load::lasting(duration, CONNECTIONS / targets.len());
        let loads = targets.chunks(1).zip(&self.replicas).map(|(target, follow_ups)| {
            load.run(target, async |connection: &mut Connection<'_>, _| {
                self.visit(connection, follow_ups).await;
            })
        });
        let mut reports = try_join_all(loads).await?;
        let mut all = reports.remove(0);
        for Report { elapsed, latency, statuses } in reports {
            all.elapsed = all.elapsed.max(elapsed);
            all.latency += latency;
            for (status, count) in statuses {
                *all.statuses.entry(status).or_default() += count;
            }
        }
        Ok(all)
    }

    async fn visit(&self, connection: &mut Connection<'_>, follow_ups: &RefCell<FollowUps>) {
        let second_click = follow_ups.borrow_mut().second_clicks.pop_front();
        if let Some((key, order)) = second_click {
            connection.post("/v1/orders", Some(&key), &order).await;
            return;
        }
        let payment = (follow_ups.borrow_mut().payments.first_entry())
            .filter(|first| *first.key() <= Instant::now())
            .map(|first| first.remove());
        if let Some(id) = payment {
            traffic::pay(connection, &id).await;
            return;
        }

        let any_replica = || self.replicas[random_range(..self.replicas.len())].borrow_mut();
        let (key, order) = (random_name(), traffic::order(&self.buyer(), &[any_item(ITEMS)]));
        if random_bool(DOUBLE_CLICKS) {
            any_replica().second_clicks.push_back((key.clone(), order.clone()));
        }
        let answer = connection.post("/v1/orders", Some(&key), &order).await;
        if answer.status == 201 && random_bool(PAYING) {
            let due = Instant::now() + random_range(TIME_TO_PAY);
            any_replica().payments.insert(due, traffic::id_of(&answer));
        }
    }

    /// Half of those who return last came in the shop's past, and half in this sale.
    fn buyer(&self) -> String {
        let mut buyers = self.buyers.borrow_mut();
        if !random_bool(RETURNING) {
            let newcomer = random_name();
            buyers.push(newcomer.clone());
            return newcomer;
        }
        let recent = buyers.choose(&mut rand::rng()).filter(|_| random_bool(0.5));
        recent.cloned().unwrap_or_else(|| history::buyer(random_range(..self.past_buyers)))
    }
}

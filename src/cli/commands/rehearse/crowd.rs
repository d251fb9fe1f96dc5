//! Buyers who behave as real ones do, and what the server told them.

use std::{cell::RefCell, collections::BTreeMap, time::Duration};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;

use crate::{
    cli::load::{Connection, Load, Report, Target},
    cli::output::progress,
};

/// How long an abandoned hold lasts.
pub const HOLD_SECONDS: u64 = 2;
const ATTEMPTS: u32 = 10;
/// The crowd stops after this many failures, rather than retry each buyer against a dead server.
const MOST_FAILURES: usize = 20;
const REFUSALS: [&str; 4] = ["sold_out", "all_held", "insufficient_stock", "buyer_limit_reached"];

#[derive(Clone, Copy, PartialEq)]
enum Habit {
    Pays,
    /// Sends the order and the payment twice, as if their answers were lost.
    Retries,
    Abandons,
    Cancels,
    BuysOutright,
}

/// The requests of a group of buyers: who sends each, and with which of their keys. Neighbouring
/// entries are sent at the same moment, on different connections.
const PARTY: [(u32, u32, Habit); 10] = [
    // A double click.
    (0, 0, Habit::Pays),
    (0, 0, Habit::Pays),
    (1, 0, Habit::Abandons),
    (2, 0, Habit::Retries),
    // Two tabs, against a limit of one.
    (3, 0, Habit::Pays),
    (3, 1, Habit::Pays),
    (4, 0, Habit::Cancels),
    (5, 0, Habit::Pays),
    (6, 0, Habit::Abandons),
    (7, 0, Habit::Pays),
];
const PARTY_BUYERS: u32 = 8;

#[derive(Default)]
pub struct Heard {
    /// Each order that was accepted, with the buyer and key that it answered.
    pub accepted: Vec<((u32, u32), String)>,
    /// The orders that were answered as paid for.
    pub paid: foldhash::HashSet<String>,
    /// Requests that got no proper answer.
    pub failures: Vec<String>,
    outcomes: BTreeMap<String, u64>,
}

pub struct Crowd<'a> {
    name: &'a str,
    target: [Target; 1],
    connections: usize,
    heard: RefCell<Heard>,
}

/// An order or a problem.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    id: String,
    code: String,
}

impl<'a> Crowd<'a> {
    pub fn new(name: &'a str, target: Target, connections: usize) -> Self {
        Self { name, target: [target], connections, heard: RefCell::default() }
    }

    pub async fn rush(&self, buyers: u32, rate: Option<u32>) -> Result<Report> {
        let in_last_party =
            PARTY.iter().filter(|(buyer, ..)| *buyer < buyers % PARTY_BUYERS).count();
        let visits = buyers / PARTY_BUYERS * PARTY.len() as u32 + in_last_party as u32;
        let rate = rate.map(|rate| f64::from(rate) * f64::from(visits) / f64::from(buyers));
        self.send("The rush", visits, rate, |visit| {
            let (buyer, key, habit) = PARTY[visit as usize % PARTY.len()];
            (visit / PARTY.len() as u32 * PARTY_BUYERS + buyer, key, habit)
        })
        .await
    }

    pub async fn latecomers(&self, first: u32, buyers: u32) -> Result<Report> {
        self.send("Latecomers", buyers, None, |visit| (first + visit, 0, Habit::BuysOutright)).await
    }

    pub fn outcomes(&self) -> BTreeMap<String, u64> {
        self.heard.borrow().outcomes.clone()
    }

    pub fn paid(&self) -> u32 {
        self.heard.borrow().paid.len() as u32
    }

    pub fn into_heard(self) -> Heard {
        self.heard.into_inner()
    }

    async fn send(
        &self,
        title: &'static str,
        visits: u32,
        rate: Option<f64>,
        visitor: impl Fn(u32) -> (u32, u32, Habit),
    ) -> Result<Report> {
        let bar = progress("{msg} {wide_bar} {percent}% ({eta} left)", title);
        bar.set_length(visits.into());
        let load = Load {
            connections: self.connections,
            duration: Duration::MAX,
            visits: visits.into(),
            rate,
        };
        let is_hopeless = tokio::sync::Notify::new();
        let visit = async |connection: &mut Connection<'_>, number: u64| {
            let (buyer, key, habit) = visitor(number as u32);
            if let Err(failure) = self.visit(connection, buyer, key, habit).await {
                let failures = &mut self.heard.borrow_mut().failures;
                failures.push(failure.to_string());
                if failures.len() >= MOST_FAILURES {
                    is_hopeless.notify_one();
                }
            }
            bar.inc(1);
        };
        tokio::select! {
            report = load.run(&self.target, visit) => report.context("cannot open the crowd's connections"),
            () = is_hopeless.notified() => {
                anyhow::bail!("stopped, as requests keep failing: {}", self.heard.borrow().failures[0])
            }
        }
    }

    async fn visit(
        &self,
        connection: &mut Connection<'_>,
        buyer: u32,
        key: u32,
        habit: Habit,
    ) -> Result<()> {
        let Some(id) = self.place(connection, buyer, key, habit).await? else { return Ok(()) };
        match habit {
            Habit::Abandons => self.count("abandoned"),
            Habit::BuysOutright => self.count_paid(id),
            Habit::Cancels => {
                self.change(connection, &id, "cancel", "{}").await?;
                self.count("cancelled");
            }
            Habit::Pays => self.pay(connection, id).await?,
            Habit::Retries => {
                let again = self.place(connection, buyer, key, habit).await?;
                ensure!(again.is_some(), "the repeat of an accepted order was refused");
                self.pay(connection, id.clone()).await?;
                self.pay(connection, id).await?;
            }
        }
        Ok(())
    }

    /// The order's id, unless it was refused for one of the reasons that a rush brings.
    async fn place(
        &self,
        connection: &mut Connection<'_>,
        buyer: u32,
        key: u32,
        habit: Habit,
    ) -> Result<Option<String>> {
        let name = self.name;
        let mut order =
            json!({"buyer": format!("{name}-{buyer}"), "lines": [{"sku": name, "quantity": 1}]});
        match habit {
            Habit::Abandons => order["hold_seconds"] = HOLD_SECONDS.into(),
            Habit::BuysOutright => order["confirm"] = true.into(),
            _ => {}
        }
        let (status, Answer { id, code }) =
            self.post(connection, "/v1/orders", Some(&key.to_string()), &order.to_string()).await;
        if status == 409 && REFUSALS.contains(&code.as_str()) {
            self.count(&code);
            return Ok(None);
        }
        ensure!(status == 201, "an order got {}", describe(status, &code));
        self.heard.borrow_mut().accepted.push(((buyer, key), id.clone()));
        Ok(Some(id))
    }

    async fn pay(&self, connection: &mut Connection<'_>, id: String) -> Result<()> {
        let payment = json!({"payment_reference": format!("{}-{id}", self.name)});
        self.change(connection, &id, "confirm", &payment.to_string()).await?;
        self.count_paid(id);
        Ok(())
    }

    async fn change(
        &self,
        connection: &mut Connection<'_>,
        id: &str,
        action: &str,
        body: &str,
    ) -> Result<()> {
        let (status, answer) =
            self.post(connection, &format!("/v1/orders/{id}/{action}"), None, body).await;
        ensure!(status == 200, "a request to {action} got {}", describe(status, &answer.code));
        Ok(())
    }

    /// Sends it again, as a shop should, while the server is busy or silent.
    async fn post(
        &self,
        connection: &mut Connection<'_>,
        path: &str,
        key: Option<&str>,
        body: &str,
    ) -> (u16, Answer) {
        let mut attempts = 1;
        loop {
            let response = connection.post(path, key, body).await;
            if !matches!(response.status, 0 | 429 | 502..=504) || attempts == ATTEMPTS {
                return (
                    response.status,
                    serde_json::from_slice(response.body).unwrap_or_default(),
                );
            }
            self.count("sent_again");
            attempts += 1;
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    fn count_paid(&self, id: String) {
        let is_new = self.heard.borrow_mut().paid.insert(id);
        self.count(if is_new { "paid" } else { "repeated" });
    }

    fn count(&self, outcome: &str) {
        *self.heard.borrow_mut().outcomes.entry(outcome.into()).or_default() += 1;
    }
}

fn describe(status: u16, code: &str) -> String {
    match status {
        0 => "no answer".into(),
        _ => format!("{status} {code}").trim_end().into(),
    }
}

//! What every case starts from: one replica, with sales that have nothing to do with the case.

use std::{ops::Range, time::Duration};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::Signal;
use reqwest::Method;
use serde_json::{Value, json};
use stockade::cli::load::{Connection, Load};
use tokio::time::Instant;

use crate::{
    baselines::Design,
    harness::{cart, with},
    lab::{HOT, Lab, PLENTY, Rig, connect, item_settings},
    probe::{Probe, Seen},
    traffic::{BUYER_SECRET, buy, random_name},
};

/// Enough that every writer has some.
pub const OTHER_SALES: usize = 8;
const REQUESTS_A_SECOND: u32 = 400;
const SOLD_OUT: &str = "SOLD-OUT";

pub struct Scene<'a> {
    pub lab: &'a Lab,
    pub rig: Rig,
}

pub struct Outcome {
    /// What the other sales saw.
    pub others: Seen,
    pub figure: String,
}

/// The item of one of the other sales, which has the same name.
pub fn other_item(number: usize) -> String {
    format!("other-{}", number % OTHER_SALES)
}

impl<'a> Scene<'a> {
    pub async fn open(lab: &'a Lab, build: Design) -> Result<Self> {
        let rig = lab.local(build, PLENTY, &[("STOCKADE_BUYER_SECRET", BUYER_SECRET)]).await?;
        for name in (0..OTHER_SALES).map(other_item) {
            rig.server.add_sale(&name, json!({})).await;
            rig.server.add_item(&name, PLENTY, item_settings(json!({"sale": name}))).await;
        }
        rig.server.add_item(SOLD_OUT, 0, item_settings(json!({"sale": other_item(0)}))).await;
        Ok(Self { lab, rig })
    }

    /// Starts the other sales' traffic: orders and payments by turns.
    pub async fn watch_others(&self) -> Result<Probe> {
        let holds = self.hold((0..2000).map(other_item), json!({})).await?;
        Ok(Probe::start(&self.rig.server.url, REQUESTS_A_SECOND, move |client, number| {
            let visit = number / 2;
            if number % 2 == 0 {
                let order = cart(&random_name(), &[(&other_item(visit), 1)]);
                return client.keyed("/v1/orders", "key", &order);
            }
            let id = &holds[visit % holds.len()].0;
            let payment = client.request(Method::POST, &format!("/v1/orders/{id}/confirm"));
            payment.json(&json!({"payment_reference": id}))
        }))
    }

    /// Does `work`, and says what the other sales saw meanwhile.
    pub async fn amid_others<T>(&self, work: impl Future<Output = Result<T>>) -> Result<(Seen, T)> {
        let others = self.watch_others().await?;
        let (window, done) = timed(work).await?;
        Ok((others.finish(&window).await?, done))
    }

    /// Places an order for each SKU, from a new buyer and with these further fields. Returns the
    /// id and the buyer of each.
    pub async fn hold(
        &self,
        skus: impl Iterator<Item = String>,
        more: Value,
    ) -> Result<Vec<(String, String)>> {
        let carts = skus.map(|sku| with(cart(&random_name(), &[(&sku, 1)]), more.clone()));
        let results = self.rig.server.place_all(carts).await;
        let held = |result: &Value| {
            let field = |name| result["order"][name].as_str().map(String::from);
            field("id").zip(field("buyer")).with_context(|| format!("no hold: {result}"))
        };
        results.iter().map(held).collect()
    }

    /// Orders one of `skus` after another, `per_second` times a second.
    pub fn keep_ordering(&self, skus: &'static [&str], per_second: u32) -> Probe {
        Probe::start(&self.rig.server.url, per_second, move |client, number| {
            let order = cart(&random_name(), &[(skus[number % skus.len()], 1)]);
            client.keyed("/v1/orders", "key", &order)
        })
    }

    /// A SQL session that has the hot item's lock until it is dropped.
    pub async fn lock_hot_item(&self) -> Result<tokio_postgres::Client> {
        let session = connect(&self.rig.database_url).await?;
        let lock = format!("BEGIN; SELECT FROM stockade.items WHERE sku = '{HOT}' FOR UPDATE");
        session.batch_execute(&lock).await?;
        Ok(session)
    }

    /// Refusals a second, for a sold-out item of another sale.
    pub async fn refusal_rate(&self, duration: Duration) -> Result<f64> {
        let visit =
            async |connection: &mut Connection<'_>, _| _ = buy(connection, &[SOLD_OUT]).await;
        let report = Load { duration, ..self.lab.load() }.run(&self.rig.targets()?, visit).await?;
        ensure!(report.count(201) == 0, "a sold-out item was sold");
        Ok(report.rate(409))
    }
}

impl Drop for Scene<'_> {
    /// A clean stop could wait many seconds for what the case has left stuck.
    fn drop(&mut self) {
        self.rig.server.process.signal(Signal::SIGKILL);
    }
}

/// Does `work`, and says from when to when.
pub async fn timed<T>(work: impl Future<Output = Result<T>>) -> Result<(Range<Instant>, T)> {
    let started = Instant::now();
    let done = work.await?;
    Ok((started..Instant::now(), done))
}

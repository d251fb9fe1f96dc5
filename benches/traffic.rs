//! The requests that the benchmarks send.

use std::time::Instant;

use anyhow::{Result, ensure};
use jsonwebtoken::{EncodingKey, Header};
use serde_json::json;
use stockade::cli::load::{Connection, Load, Report, Response};

use crate::lab::{HOT, Rig};

pub const BUYER_SECRET: &str = "a-buyer-secret-for-the-benchmark";

pub fn buyer_token(buyer: &str) -> Result<String> {
    let claims = json!({"sub": buyer, "exp": jiff::Timestamp::now().as_second() + 3600});
    let key = EncodingKey::from_secret(BUYER_SECRET.as_bytes())?;
    Ok(jsonwebtoken::encode(&Header::default(), &claims, &key)?)
}

/// A buyer or key that nobody has used, as long as a UUID.
pub fn random_name() -> String {
    uuid::Uuid::from_u128(rand::random()).to_string()
}

fn lines(skus: &[impl AsRef<str>]) -> String {
    let line = |sku: &str| [r#"{"sku":""#, sku, r#"","quantity":1}"#].concat();
    skus.iter().map(|sku| line(sku.as_ref())).collect::<Vec<_>>().join(",")
}

pub fn order(buyer: &str, skus: &[impl AsRef<str>]) -> String {
    [r#"{"buyer":""#, buyer, r#"","lines":["#, &lines(skus), "]}"].concat()
}

/// A new buyer orders one of each, with a new key.
pub async fn buy<'a>(connection: &'a mut Connection<'_>, skus: &[impl AsRef<str>]) -> Response<'a> {
    connection.post("/v1/orders", Some(&random_name()), &order(&random_name(), skus)).await
}

pub async fn buy_hot(connection: &mut Connection<'_>, _: u64) {
    buy(connection, &[HOT]).await;
}

/// An order begins with its id, so it need not be parsed.
pub fn id_of(order: &Response<'_>) -> String {
    let id = order.body.get(r#"{"id":""#.len()..).and_then(|rest| rest.get(..32));
    String::from_utf8_lossy(id.unwrap_or_default()).into()
}

pub async fn pay<'a>(connection: &'a mut Connection<'_>, id: &str) -> Response<'a> {
    let payment = format!(r#"{{"payment_reference":"{}"}}"#, random_name());
    connection.post(&format!("/v1/orders/{id}/confirm"), None, &payment).await
}

/// One of the first `count` items that `Rig::add_items` made.
pub fn any_item(count: u64) -> String {
    format!("ITEM-{}", rand::random_range(0..count))
}

/// A batch of `size` orders. `more` is added to the fields of each.
pub async fn buy_many(
    connection: &mut Connection<'_>,
    size: usize,
    sku: impl Fn() -> String,
    more: &str,
) -> usize {
    let entry = |_| {
        let (key, buyer, lines) = (random_name(), random_name(), lines(&[sku()]));
        format!(r#"{{"idempotency_key":"{key}","buyer":"{buyer}","lines":[{lines}]{more}}}"#)
    };
    let orders = (0..size).map(entry).collect::<Vec<_>>().join(",");
    let answer =
        connection.post("/v1/orders/batch", None, &format!(r#"{{"orders":[{orders}]}}"#)).await;
    str::from_utf8(answer.body).map_or(0, |results| results.matches(r#""status":201"#).count())
}

/// Places `count` orders as fast as they will go.
pub async fn fill(rig: &Rig, count: u64, sku: impl Fn() -> String, more: &str) -> Result<()> {
    let load = Load { visits: count / 1000, ..Load::lasting(std::time::Duration::MAX, 8) };
    let visit = async |connection: &mut Connection<'_>, _| {
        assert_eq!(buy_many(connection, 1000, &sku, more).await, 1000);
    };
    load.run(&rig.targets()?, visit).await?;
    Ok(())
}

/// Does `work` while a crowd orders `sku` from the rig's server.
pub async fn amid_orders<T>(
    rig: &Rig,
    connections: usize,
    sku: &str,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let (targets, sku) = (rig.targets()?, sku.to_owned());
    let (started, under_way) = tokio::sync::oneshot::channel();
    let (_running, stopped) = tokio::sync::oneshot::channel::<()>();
    // On a thread of its own, so that `work` is not timed behind the crowd's answers.
    std::thread::spawn(move || {
        let started = std::cell::Cell::new(Some(started));
        let visit = async |connection: &mut Connection<'_>, number: u64| {
            if number == 3 * connections as u64 {
                started.take().map(|started| started.send(()));
            }
            buy(connection, &[&sku]).await;
        };
        let crowd = Load::lasting(std::time::Duration::MAX, connections).run(&targets, visit);
        actix::System::new().block_on(futures_util::future::select(Box::pin(crowd), stopped));
    });
    under_way.await?;
    work.await
}

pub struct Run {
    pub report: Report,
    /// New rows in PostgreSQL a second, over the run and the time that a queue then took to drain.
    pub committed_rate: f64,
}

pub async fn run(
    rig: &Rig,
    load: Load,
    visit: impl AsyncFn(&mut Connection<'_>, u64),
) -> Result<Run> {
    let before = rig.orders().await?;
    let report = load.run(&rig.targets()?, visit).await?;
    let draining = Instant::now();
    drain(rig).await;
    let seconds = (report.elapsed + draining.elapsed()).as_secs_f64();
    let committed = rig.orders().await? - before;
    ensure!(report.count(0) == 0, "{} requests got no answer", report.count(0));
    Ok(Run { report, committed_rate: committed as f64 / seconds })
}

/// Only a baseline has this route, and only one with a queue makes it wait.
pub async fn drain(rig: &Rig) {
    rig.server.get("/drained").await;
}

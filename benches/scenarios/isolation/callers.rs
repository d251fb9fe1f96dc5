//! Cases in which callers crowd in, hang up or stall.

use std::{cell::Cell, time::Duration};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use reqwest::Method;
use serde_json::json;
use stockade::cli::load::{Connection, Load};
use tokio::{
    io::AsyncWriteExt,
    net::TcpStream,
    time::{Instant, sleep, timeout},
};

use super::scene::{Outcome, Scene, other_item, timed};
use crate::{
    harness::{ADMIN, SHOP, cart, with},
    history,
    lab::{HOT, PLENTY, connect, item_settings},
    probe::Probe,
    report::{brief, whole},
    traffic::{self, buyer_token, random_name},
};

/// Long enough for the server to have seen what was sent, or that a connection has closed.
const MOMENT: Duration = Duration::from_millis(300);
/// All the connections send their first poll in the same instant, so the window opens after this.
const FIRST_POLLS: Duration = Duration::from_secs(1);

/// Opens a connection and sends a request's head, for a body of `length` bytes.
async fn begin(scene: &Scene<'_>, request: &str, token: &str, length: usize) -> Result<TcpStream> {
    let address = scene.rig.server.url.trim_start_matches("http://");
    let mut stream = TcpStream::connect(address).await?;
    let head = format!(
        "{request} HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {token}\r\n\
         Idempotency-Key: key\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n\r\n"
    );
    stream.set_nodelay(true)?;
    stream.write_all(head.as_bytes()).await?;
    Ok(stream)
}

/// Buyers read their orders with their own tokens, as fast as 15,000 connections allow.
pub async fn polling(scene: &Scene<'_>) -> Result<Outcome> {
    let Scene { lab, rig } = scene;
    rig.server.add_sale("polled", json!({})).await;
    rig.server.add_item("POLLED", PLENTY, item_settings(json!({"sale": "polled"}))).await;
    let holds = scene.hold((0..lab.sized(20_000)).map(|_| "POLLED".into()), json!({})).await?;
    let poll =
        |(id, buyer): &(String, String)| Ok((format!("/v1/orders/{id}"), buyer_token(buyer)?));
    let polls = holds.iter().map(poll).collect::<Result<Vec<_>>>()?;
    let refusals = scene.refusal_rate(lab.run_length / 3).await?;

    let others = scene.watch_others().await?;
    let admin = Probe::start(&rig.server.url, 40, |client, _| {
        client.request(Method::GET, &format!("/v1/admin/items/{HOT}/history?limit=1"))
    });
    let began = Cell::new(None);
    let visit = async |connection: &mut Connection<'_>, number: u64| {
        if number == 0 {
            began.set(Some(Instant::now()));
        }
        let (path, token) = &polls[number as usize % polls.len()];
        connection.token.clone_from(token);
        connection.get(path).await;
    };
    let duration = FIRST_POLLS + lab.run_length;
    let load = Load { connections: lab.sized(15_000) as usize, duration, ..lab.load() };
    let report = load.run(&rig.targets()?, visit).await?;
    let (reads, statuses) = (report.rate(200), &report.statuses);
    ensure!(statuses.keys().all(|status| [0, 200, 429, 503].contains(status)), "{statuses:?}");
    let began = began.get().context("nobody polled")? + FIRST_POLLS;
    let window = began..began + lab.run_length;
    let (others, admin) = tokio::try_join!(others.finish(&window), admin.finish(&window))?;
    let figure = format!(
        "{} reads/s, {:.2}x refusals; admin reads: p99 {} ms, {} 503s",
        whole(reads),
        reads / refusals,
        brief(admin.p99_millis),
        admin.failures,
    );
    Ok(Outcome { others, figure })
}

/// Each audit's connection is reset after 0.15 s, well before its answer.
pub async fn abandoned_audits(scene: &Scene<'_>) -> Result<Outcome> {
    const AUDITS: u32 = 130;
    let size = scene.lab.sized(200_000);
    history::add_orders(&scene.rig, size, size).await?;
    let database = connect(&scene.rig.database_url).await?;
    let running = async || {
        // These words open sql/queries/audit.sql.
        let audits = "SELECT FROM pg_stat_activity
                      WHERE datname = current_database() AND backend_type = 'client backend'
                        AND state = 'active' AND strpos(query, $1) > 0";
        anyhow::Ok(database.query(audits, &[&"Recomputes every count"]).await?.len())
    };
    let abandon = async |number| {
        sleep(scene.lab.run_length * number / AUDITS).await;
        let stream = begin(scene, "GET /v1/admin/audit", ADMIN, 0).await?;
        sleep(Duration::from_millis(150)).await;
        stream.set_zero_linger()?;
        drop(stream);
        running().await
    };
    let all = async {
        let most = try_join_all((0..AUDITS).map(abandon)).await?.into_iter().max().unwrap_or(0);
        sleep(MOMENT).await;
        Ok((most, running().await?))
    };
    let (others, (most, left)) = scene.amid_others(all).await?;
    ensure!(most > 0, "no audit was seen to run");
    let figure = format!("At most {most} running at once; {left} running 0.3 s after the last");
    Ok(Outcome { others, figure })
}

/// 256 long polls close with FIN, and then 200 orders that wait for a locked item.
pub async fn hanging_up(scene: &Scene<'_>) -> Result<Outcome> {
    let Scene { rig, .. } = scene;
    // The other sales start later, since their events would end the polls.
    let feed = rig.server.list("/v1/events").await;
    let head = feed.last().and_then(|event| event["id"].as_str()).unwrap_or("0");
    let long_poll = format!("GET /v1/events?after={head}&wait=60");
    let polls = try_join_all((0..256).map(|_| begin(scene, &long_poll, SHOP, 0))).await?;
    sleep(2 * MOMENT).await;
    drop(polls);
    sleep(MOMENT).await;
    let next_poll = rig.server.get(&format!("/v1/events?after={head}&wait=1")).await.status;

    let order = async |_| {
        let order = traffic::order(&random_name(), &[HOT]);
        let mut stream = begin(scene, "POST /v1/orders", SHOP, order.len()).await?;
        stream.write_all(order.as_bytes()).await?;
        anyhow::Ok(stream)
    };
    let hang_up = async {
        let session = scene.lock_hot_item().await?;
        // This one stays, and the rest wait behind it.
        let _first = order(0).await?;
        sleep(MOMENT / 3).await;
        let waiting = try_join_all((0..200).map(order)).await?;
        sleep(MOMENT).await;
        drop(waiting);
        sleep(MOMENT).await;
        session.batch_execute("ROLLBACK").await?;
        // It is answered only after all that still waited.
        rig.server.buy("last", HOT).await.expect(201);
        sleep(MOMENT).await;
        Ok(rig.server.counts(HOT).await[1] - 2)
    };
    let (others, holds) = scene.amid_others(hang_up).await?;
    let figure = format!("{holds} of 200 orders are held; the next long poll gets {next_poll}");
    Ok(Outcome { others, figure })
}

/// Buyers send 250 KB of a body and no more, while the shop places batches of 1,000 orders.
pub async fn stalled_bodies(scene: &Scene<'_>) -> Result<Outcome> {
    let padding = vec![b' '; 250_000];
    let stall = async |_| {
        let token = buyer_token(&random_name())?;
        let mut stream = begin(scene, "POST /v1/orders", &token, padding.len() + 1000).await?;
        // The server is free to refuse the body, or to stop reading it.
        timeout(MOMENT, stream.write_all(&padding)).await.ok();
        anyhow::Ok(stream)
    };
    let others = scene.watch_others().await?;
    let batches = Probe::start(&scene.rig.server.url, 4, |client, number| {
        let order = |_| {
            let order = cart(&random_name(), &[(&other_item(number), 1)]);
            with(order, json!({"idempotency_key": random_name()}))
        };
        let orders: Vec<_> = (0..1000).map(order).collect();
        client.request(Method::POST, "/v1/orders/batch").json(&json!({"orders": orders}))
    });
    let (window, _stalled) = timed(async {
        let stalled = try_join_all((0..400).map(stall)).await?;
        sleep(scene.lab.run_length / 2).await;
        Ok(stalled)
    })
    .await?;
    let (others, batches) = tokio::try_join!(others.finish(&window), batches.finish(&window))?;
    let figure = format!("{} of the shop's {} batches get 503", batches.failures, batches.requests);
    Ok(Outcome { others, figure })
}

//! Stopping when asked to.

use std::time::Duration;

use futures_util::future::join_all;
use nix::sys::signal::Signal;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::{
    exit_of,
    metrics::until_metric,
    proxy::{Fate, Point, Proxy},
};
use crate::harness::{ADMIN, Client, Database, Server, Shop, eventually, json};

/// A connection on which `request` has been sent.
pub async fn send_raw(client: &Client, request: &str) -> TcpStream {
    let mut stream = TcpStream::connect(client.url.trim_start_matches("http://")).await.unwrap();
    stream.write_all(request.as_bytes()).await.unwrap();
    stream
}

/// All that the server sends before it closes the connection.
pub async fn rest_of(mut stream: TcpStream) -> String {
    let mut text = String::new();
    let read =
        tokio::time::timeout(Duration::from_secs(60), stream.read_to_string(&mut text)).await;
    read.expect("the connection stayed open").ok();
    text
}

async fn drains_on(signal: Signal) {
    let database = Database::fresh().await;
    let proxy = Proxy::before(&database.url).await;
    // Longer than this test waits, so only closing the idle connection lets the replica exit.
    let patient = ("STOCKADE_SERVER__REQUEST_TIMEOUT_SECONDS", "600");
    let mut server = Server::start(&proxy.url, &[patient]);
    let client = server.clone();
    client.add_item("shoe", 50, json!({})).await;

    let idle = send_raw(&client, "GET /healthz HTTP/1.1\r\nHost: shop\r\n\r\n").await;
    let head = client.get("/v1/events").await.expect(200)["next"].as_str().unwrap().to_owned();
    let poll = format!(
        "GET /v1/events?after={head}&wait=30 HTTP/1.1\r\nHost: shop\r\n\
         Authorization: Bearer {ADMIN}\r\n\r\n"
    );
    let poll = send_raw(&client, &poll).await;

    // One batch is held at its commit, and the other orders queue behind it.
    let caught = proxy.catch(Point::Commit);
    let orders = join_all((0..20).map(|_| client.buy("ann", "shoe")));
    let stop = async {
        let caught = caught.await;
        until_metric(&client, "stockade_waiting_orders 20").await;
        server.process.signal(signal);
        assert!(rest_of(poll).await.starts_with("HTTP/1.1 200"));
        caught.then(Fate::Resume);
    };
    let (answers, ()) = tokio::join!(orders, stop);
    answers.into_iter().for_each(|answer| drop(answer.expect(201)));

    assert!(exit_of(&mut server.process).await.success());
    assert!(rest_of(idle).await.starts_with("HTTP/1.1 200"));
    assert_eq!(database.number("SELECT held FROM stockade_reports.items").await, 20);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn sigterm_answers_what_is_in_flight_and_closes_what_is_idle() {
    drains_on(Signal::SIGTERM).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn sigint_does_the_same() {
    drains_on(Signal::SIGINT).await;
}

#[tokio::test]
async fn during_the_drain_delay_a_replica_is_unready_and_still_sells() {
    let mut shop = Shop::open_with(&[("STOCKADE_SERVER__DRAIN_DELAY_SECONDS", "60")]).await;
    shop.add_item("shoe", 1, json!({})).await;
    shop.server.process.signal(Signal::SIGTERM);
    let unready = async || (shop.get("/readyz").await.status == 503).then_some(());
    eventually("/readyz fails", unready).await;

    let answer = shop.buy("ann", "shoe").await;
    shop.server.process.signal(Signal::SIGKILL);
    assert_eq!(answer.header("connection"), Some("close"));
    answer.expect(201);
}

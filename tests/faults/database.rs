//! One replica, and a database that is away, silent, cut off or contrary.

use std::net::TcpListener;

use futures_util::future::join_all;

use super::{
    cluster::{Cluster, at_ports, before_insert, port_of, until_counted},
    proxy::{Fate, Point, Proxy},
};
use crate::harness::{Answer, Database, Server, Shop, Value, cart, eventually, json, with};

const ORDERS: &str = "SELECT count(*) FROM stockade_reports.orders";

#[track_caller]
fn assert_retry_later(answer: Answer, code: &str) {
    assert_eq!(answer.header("retry-after"), Some("1"), "{}", answer.text);
    answer.refused(503, code);
}

async fn until_verdict(server: &Server, order: Value) -> Answer {
    let retry = async || Some(server.place("key", order.clone()).await);
    eventually("a retry gets a verdict", async || retry().await.filter(|a| a.status != 503)).await
}

#[tokio::test]
async fn an_outage_is_answered_with_503_and_ends_by_itself() {
    let mut cluster = Cluster::launch(&[]);
    let server = Server::start(&cluster.database().url, &[]);
    server.add_item("shoe", 5, json!({})).await;
    server.add_item("gone", 0, json!({})).await;
    let order = server.buy("ann", "shoe").await.expect(201);
    server.buy("ann", "gone").await.refused(409, "sold_out");
    server.get("/readyz").await.expect(200);

    cluster.stop();
    assert_retry_later(server.buy("bob", "shoe").await, "unavailable");
    // What a replica remembers is never grounds for a refusal.
    assert_retry_later(server.buy("bob", "gone").await, "unavailable");
    assert_retry_later(server.act(&order, "cancel", json!({})).await, "unavailable");
    assert_retry_later(server.get("/v1/items/shoe").await, "unavailable");
    assert_retry_later(server.get("/readyz").await, "unavailable");
    server.get("/healthz").await.expect(200);

    cluster.start(&[]).unwrap();
    server.get("/readyz").await.expect(200);
    server.buy("cat", "shoe").await.expect(201);
    assert_eq!(server.counts("shoe").await, [3, 2, 0]);
}

#[tokio::test]
async fn nothing_succeeds_while_the_synchronous_standby_is_away() {
    let (primary, mut standby) = Cluster::pair().await;
    let (database, order) = (primary.database(), cart("ann", &[("shoe", 1)]));
    let server = Server::start(&database.url, &[]);
    server.add_item("shoe", 5, json!({})).await;
    server.get("/v1/events").await.expect(200);
    standby.stop();

    // Ending the session that waits makes its order visible, though only the primary has it.
    // Finding it there is still no reason to report success.
    let end_the_wait = "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
                        WHERE wait_event = 'SyncRep'";
    let (answer, ()) =
        tokio::join!(server.place("key", order.clone()), until_counted(&database, end_the_wait));
    assert_retry_later(answer, "outcome_unknown");
    assert_eq!(database.number(ORDERS).await, 1);

    standby.start(&[]).unwrap();
    until_verdict(&server, order).await.expect(201);
    assert_eq!(server.counts("shoe").await, [4, 1, 0]);
}

#[tokio::test]
async fn a_host_that_accepts_and_says_nothing_is_passed_over() {
    let (database, silent) = (Database::fresh().await, TcpListener::bind("127.0.0.1:0").unwrap());
    let ports = [silent.local_addr().unwrap().port(), port_of(&database.url)];
    let server = Server::start(&at_ports(&database.url, &ports), &[]);
    server.add_item("shoe", 5, json!({})).await;
    server.buy("ann", "shoe").await.expect(201);

    silent.set_nonblocking(true).unwrap();
    let tries = silent.incoming().map_while(Result::ok).count();
    assert_eq!(tries, 1, "later connections go straight to the host that answered");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_primary_that_hangs_is_left_for_the_next_host() {
    let database = Database::fresh().await;
    let proxy = Proxy::before(&database.url).await;
    let ports = [&proxy.url, &database.url].map(|url| port_of(url));
    let server = Server::start(&at_ports(&proxy.url, &ports), &[]);
    server.add_item("shoe", 5, json!({})).await;
    server.buy("ann", "shoe").await.expect(201);

    proxy.fall_silent();
    until_verdict(&server, cart("bob", &[("shoe", 1)])).await.expect(201);
    assert_eq!(database.number(ORDERS).await, 2);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_cut_at_the_commit_is_hidden_from_the_caller_and_doubles_nothing() {
    let database = Database::fresh().await;
    let proxy = Proxy::before(&database.url).await;
    let server = Server::start(&proxy.url, &[]);
    let cut = async |fate, request| {
        let caught = proxy.catch(Point::Commit);
        tokio::join!(Answer::to(request), async { caught.await.then(fate) }).0
    };
    for fate in [Fate::CutBefore, Fate::CutAfter] {
        let sku = format!("{fate:?}");
        server.add_item(&sku, 0, json!({})).await;
        let send = |path: &str, body| cut(fate, server.keyed(path, &sku, &body));
        let path = format!("/v1/admin/items/{sku}/restock");
        send(&path, json!({"quantity": 3})).await.expect(200);
        let order = send("/v1/orders", cart("ann", &[(&sku, 3)])).await.expect(201);
        let path = format!("/v1/orders/{}", order["id"].as_str().unwrap());
        send(&format!("{path}/confirm"), json!({"payment_reference": sku})).await.expect(200);
        let refund = json!({"restock": true, "lines": [{"sku": sku, "quantity": 1}]});
        let order = send(&format!("{path}/refunds"), refund).await.expect(200);

        assert_eq!(order["payments"].as_array().unwrap().len(), 1);
        assert_eq!(server.counts(&sku).await, [1, 0, 2]);
    }
    assert_eq!(database.number(ORDERS).await, 2);
    server.assert_audit_is_clean().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn an_edit_whose_commit_goes_unanswered_is_reported_as_unknown() {
    let database = Database::fresh().await;
    let proxy = Proxy::before(&database.url).await;
    let server = Server::start(&proxy.url, &[]);
    let caught = proxy.catch(Point::Commit);
    let create = server.post("/v1/admin/items", json!({"sku": "shoe", "quantity": 5}));
    let (answer, ()) = tokio::join!(create, async { caught.await.then(Fate::CutAfter) });
    assert_retry_later(answer, "outcome_unknown");
    until_counted(&database, "SELECT count(*) FROM stockade_reports.items WHERE total = 5").await;
}

#[tokio::test]
async fn a_command_that_the_database_rejects_fails_alone() {
    let shop = Shop::open().await;
    shop.add_item("shoe", 60, json!({})).await;
    let reject = "IF NEW.buyer LIKE '%7' THEN RAISE 'not this one'; END IF";
    before_insert(&shop.database, "ROW", reject).await;

    // Sent as one request, they are sure to share a batch.
    let order = |n| with(cart(&format!("b{n}"), &[("shoe", 1)]), json!({"idempotency_key": "k"}));
    let orders: Vec<_> = (0..30).map(order).collect();
    let batch = shop.post("/v1/orders/batch", json!({"orders": orders})).await.expect(200);
    let buyers: Vec<_> = (30..66).map(|n| format!("b{n}")).collect();
    let singles = join_all(buyers.iter().map(|buyer| shop.buy(buyer, "shoe"))).await;

    let batched = batch["results"].as_array().unwrap().iter().map(|r| r["status"].as_u64());
    let statuses = batched.chain(singles.iter().map(|answer| Some(answer.status.into())));
    for (n, status) in statuses.enumerate() {
        let allowed: &[u64] = if n % 10 == 7 { &[500, 409] } else { &[201] };
        assert!(allowed.contains(&status.unwrap()), "b{n} got {status:?}");
    }
    assert_eq!(shop.counts("shoe").await, [0, 60, 0]);
    assert!(shop.server.process.log().contains("not this one"));
    shop.assert_audit_is_clean().await;
}

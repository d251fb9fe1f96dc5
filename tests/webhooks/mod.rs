//! Webhooks, sent to a receiver that each test runs.

pub mod receiver;
mod transport;

use std::collections::BTreeSet;

use standardwebhooks::Webhook;

use crate::harness::*;
use receiver::Receiver;

const SECRET: &str = "whsec_c2lnbmluZy1rZXktZm9yLXRoZS10ZXN0cw==";
const NEXT_SECRET: &str = "a plain secret of enough length";

fn endpoint(url: &str) -> [(&str, &str); 2] {
    [("STOCKADE_WEBHOOK_URL", url), ("STOCKADE_WEBHOOK_SECRET", SECRET)]
}

/// Its feed has one event: the restock that the item began with.
async fn shop_with_item(environment: &[(&str, &str)]) -> Shop {
    let shop = Shop::open_with(environment).await;
    shop.add_item("SHOE", 1000, json!({})).await;
    shop
}

async fn failed(shop: &Client, query: &str, attempts: i64) -> Value {
    eventually("a failed webhook", async || {
        let page = shop.get(&format!("/v1/admin/webhooks/failed{query}")).await.expect(200);
        (page["data"][0]["attempts"].as_i64() >= Some(attempts)).then(|| page["data"][0].clone())
    })
    .await
}

#[tokio::test]
async fn the_reference_library_accepts_the_signature_of_each_secret_and_no_other() {
    let receiver = Receiver::answering(204);
    let secrets = format!("{SECRET},{NEXT_SECRET}");
    let [url, (secret, _)] = endpoint(&receiver.url);
    let shop = shop_with_item(&[url, (secret, &secrets)]).await;

    let (headers, body) = receiver.wait_for(1).await.remove(0);
    let plain = Webhook::from_bytes(NEXT_SECRET.into()).unwrap();
    for verifier in [Webhook::new(SECRET).unwrap(), plain] {
        verifier.verify(&body, &headers).unwrap();
        verifier.verify(b"{}", &headers).unwrap_err();
    }
    Webhook::from_bytes(b"someone else's".into()).unwrap().verify(&body, &headers).unwrap_err();

    let event = shop.get("/v1/events").await.expect(200)["data"][0].clone();
    assert_eq!(headers["webhook-id"], event["id"].as_str().unwrap());
    let expected = with(event.clone(), json!({"timestamp": event["created_at"]}));
    assert_eq!(serde_json::from_slice::<Value>(&body).unwrap(), expected);
}

#[tokio::test]
async fn two_replicas_send_each_event_once_and_none_of_a_test_sale() {
    let receiver = Receiver::answering(200);
    let shop = shop_with_item(&endpoint(&receiver.url)).await;
    let other = Server::start(&shop.database.url, &endpoint(&receiver.url));
    shop.add_sale("trial", json!({"test": true})).await;
    shop.add_item("FAKE", 1, json!({"sale": "trial"})).await;
    shop.buy("ann", "FAKE").await.expect(201);
    for replica in [&shop.server, &other].repeat(4) {
        let order = |_| with(cart("ann", &[("SHOE", 1)]), json!({"idempotency_key": new_key()}));
        let orders: Vec<_> = (0..100).map(order).collect();
        replica.post("/v1/orders/batch", json!({"orders": orders})).await.expect(200);
    }

    receiver.wait_for(1 + 800).await;
    let queued = "SELECT count(*) FROM stockade.deliveries";
    eventually("an empty queue", async || (shop.database.number(queued).await == 0).then_some(()))
        .await;
    let feed = shop.get("/v1/events?limit=1000").await.expect(200);
    let expected: BTreeSet<_> = feed["data"]
        .as_array()
        .unwrap()
        .iter()
        .map(|event| event["id"].as_str().unwrap())
        .collect();
    let received = receiver.wait_for(1 + 800).await;
    assert_eq!(received.len(), 1 + 800);
    let ids = received.iter().map(|(headers, _)| headers["webhook-id"].to_str().unwrap());
    assert_eq!(ids.collect::<BTreeSet<_>>(), expected);
}

#[tokio::test]
async fn a_refused_webhook_is_tried_again_by_itself() {
    let receiver = Receiver::answering(500);
    let shop = shop_with_item(&endpoint(&receiver.url)).await;
    let failure = failed(&shop, "?dead=false", 1).await;
    assert_eq!(failure["error"], "answered 500 Internal Server Error");

    receiver.answer(200);
    let received = receiver.wait_for(2).await;
    assert_eq!(received[0].1, received[1].1);
    let failures = async || shop.get("/v1/admin/webhooks/failed").await.expect(200)["data"].clone();
    eventually("acceptance", async || (failures().await == json!([])).then_some(())).await;
}

#[tokio::test]
async fn a_redirect_is_not_followed_and_its_dead_letter_can_be_sent_again() {
    let receiver = Receiver::answering(307);
    let settings = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&settings, "[webhooks]\nretry_seconds = [0]").unwrap();
    let database = Database::fresh().await;
    let mut command = serve(&database.url, &endpoint(&receiver.url));
    let shop = Server::run(command.arg("--config").arg(settings.path())).unwrap();
    shop.add_item("SHOE", 1, json!({})).await;

    let letter = failed(&shop, "?dead=true", 2).await;
    assert_eq!(
        (&letter["retry_at"], &letter["event"]["data"]["sku"]),
        (&Value::Null, &json!("SHOE"))
    );
    assert_eq!(receiver.wait_for(2).await.len(), 2);
    let warning = "webhooks to default became dead letters: 1. Last error: answered 307";
    eventually(warning, async || shop.process.log().contains(warning).then_some(())).await;

    let again = format!("/v1/admin/webhooks/failed/{}/redeliver", letter["id"]);
    assert_eq!(shop.post(&again, json!({})).await.expect(200), json!({"queued": 1}));
    receiver.wait_for(4).await;
    failed(&shop, "?dead=true", 2).await;
    receiver.answer(200);
    let all = shop.post("/v1/admin/webhooks/redeliver", json!({})).await;
    assert_eq!(all.expect(200), json!({"queued": 1}));
    receiver.wait_for(5).await;
    shop.post(&again, json!({})).await.refused(404, "not_found");

    let counted = [("accepted", 1), ("failed", 2), ("dead", 2)].map(|(outcome, count)| {
        format!("webhook_attempts_total{{endpoint=\"default\",outcome=\"{outcome}\"}} {count}\n")
    });
    eventually("a count of each outcome", async || {
        let metrics = shop.get("/metrics").await.text;
        counted.iter().all(|line| metrics.contains(line)).then_some(())
    })
    .await;
}

#[tokio::test]
async fn the_failures_of_a_long_outage_can_be_discarded_or_sent_again() {
    let shop = Shop::open().await;
    // Of each three, one is dead, one will be tried again and one has not been tried.
    let outage = "
        INSERT INTO stockade.deliveries
            (endpoint, position, payload, due_at, attempts, failed_at, last_error)
        SELECT 'removed', n, '{}', CASE WHEN n % 3 > 0 THEN now() END, 2 - n % 3, now(), 'refused'
        FROM generate_series(1, 18000) n";
    shop.database.execute(outage).await;
    let act = async |path: &str| shop.post(&format!("/v1/admin/webhooks/{path}"), json!({})).await;

    assert_eq!(act("failed/1/discard").await.expect(200), json!({"discarded": 1}));
    for gone_or_untried in ["failed/1/discard", "failed/2/discard"] {
        act(gone_or_untried).await.refused(404, "not_found");
    }
    assert_eq!(act("discard").await.expect(200), json!({"discarded": 6000}));
    assert_eq!(act("redeliver").await.expect(200), json!({"queued": 5999}));
    assert_eq!(shop.database.number("SELECT count(*) FROM stockade.deliveries").await, 11_999);
}

#[tokio::test]
async fn an_endpoint_that_never_answers_times_out_and_holds_up_no_other() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let silent_url = format!("http://{}/hook?token=receivers-secret", silent.local_addr().unwrap());
    let receiver = Receiver::answering(200);
    let [url, secret] = endpoint(&receiver.url);
    let shop = shop_with_item(&[
        url,
        secret,
        ("STOCKADE_WEBHOOKS__ENDPOINTS__SILENT__URL", &silent_url),
        ("STOCKADE_WEBHOOKS__ENDPOINTS__SILENT__SECRET", SECRET),
        ("STOCKADE_WEBHOOKS__TIMEOUT_SECONDS", "2"),
    ])
    .await;
    for count in 1..=3 {
        shop.buy("ann", "SHOE").await.expect(201);
        receiver.wait_for(1 + count).await;
    }
    let failure = failed(&shop, "", 1).await;
    assert_eq!(failure["endpoint"], "silent");
    assert!(failure["error"].as_str().unwrap().contains("timed out"), "{failure}");
    assert!(!format!("{failure}{}", shop.server.process.log()).contains("receivers-secret"));
}

#[tokio::test]
async fn an_endpoint_gets_what_happened_while_no_replica_was_sending_but_nothing_from_before() {
    let receiver = Receiver::answering(200);
    let shop = shop_with_item(&[]).await;
    shop.buy("before", "SHOE").await.expect(201);
    drop(Server::start(&shop.database.url, &endpoint(&receiver.url)));
    let order = shop.buy("meanwhile", "SHOE").await.expect(201);

    let _sender = Server::start(&shop.database.url, &endpoint(&receiver.url));
    let received = receiver.wait_for(1).await;
    let event: Value = serde_json::from_slice(&received[0].1).unwrap();
    assert_eq!((received.len(), &event["data"]["order_id"]), (1, &order["id"]));
}

#[tokio::test]
async fn an_endpoint_that_falls_behind_shows_its_lag_and_one_that_keeps_up_shows_none() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let silent_url = format!("http://{}/", silent.local_addr().unwrap());
    let receiver = Receiver::answering(200);
    let [url, secret] = endpoint(&receiver.url);
    let shop = shop_with_item(&[]).await;
    let sender = Server::start(
        &shop.database.url,
        &[
            url,
            secret,
            ("STOCKADE_WEBHOOKS__ENDPOINTS__SLOW__URL", &silent_url),
            ("STOCKADE_WEBHOOKS__ENDPOINTS__SLOW__SECRET", "sixteen letters!"),
            ("STOCKADE_WEBHOOKS__TIMEOUT_SECONDS", "200"),
        ],
    );
    // More than one round takes, so that some are queued and some are still in the feed.
    let order = |_| with(cart("ann", &[("SHOE", 1)]), json!({"idempotency_key": new_key()}));
    let orders: Vec<_> = (0..600).map(order).collect();
    shop.post("/v1/orders/batch", json!({"orders": orders})).await.expect(200);
    receiver.wait_for(600).await;

    eventually("the lag of each", async || {
        let metrics = sender.get("/metrics").await.text;
        let lag = |unit: &str, endpoint: &str| {
            let name = format!("stockade_webhook_lag_{unit}{{endpoint=\"{endpoint}\"}} ");
            metrics.lines().find_map(|line| line.strip_prefix(&name)?.parse::<i64>().ok())
        };
        let is_behind = lag("events", "slow")? == 600 && lag("seconds", "slow")? >= 1;
        (is_behind && lag("events", "default")? + lag("seconds", "default")? == 0).then_some(())
    })
    .await;
    let log = sender.process.log();
    assert!(log.contains("endpoint slow is short") && !log.contains("default is short"), "{log}");
}

#[tokio::test]
async fn webhooks_that_failed_together_are_not_tried_again_together() {
    let receiver = Receiver::answering(500);
    let settings = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&settings, "[webhooks]\nretry_seconds = [1000]").unwrap();
    let database = Database::fresh().await;
    let mut command = serve(&database.url, &endpoint(&receiver.url));
    let shop = Server::run(command.arg("--config").arg(settings.path())).unwrap();
    shop.add_item("SHOE", 20, json!({})).await;
    futures_util::future::join_all((0..20).map(|_| shop.buy("ann", "SHOE"))).await;
    let waits = "SELECT count(DISTINCT due_at - failed_at) FROM stockade.deliveries
                 WHERE extract(epoch FROM due_at - failed_at) BETWEEN 900 AND 1100";
    eventually("20 different waits", async || (database.number(waits).await >= 20).then_some(()))
        .await;
}

#[test]
fn an_endpoint_with_no_secret_stops_start_up() {
    let unsigned = [("STOCKADE_WEBHOOK_URL", "http://127.0.0.1:1/")];
    let error = Server::run(&mut serve("postgres://127.0.0.1:1/none", &unsigned)).err().unwrap();
    assert!(error.to_string().contains("STOCKADE_WEBHOOK_SECRET"), "{error}");
}

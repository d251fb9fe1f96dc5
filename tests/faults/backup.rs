//! The manual's way to back up and restore.

use super::{cluster::Cluster, output};
use crate::harness::{Server, Shop, Value, cart, eventually, json, with};

#[tokio::test]
async fn a_restored_dump_keeps_keys_holds_and_event_cursors() {
    let (shop, cluster) = (Shop::open().await, Cluster::launch(&[]));
    shop.add_item("shoe", 10, json!({"per_buyer_limit": 1})).await;
    let order = cart("ann", &[("shoe", 1)]);
    let held = shop.place("key", order.clone()).await.expect(201);
    let cursor = shop.get("/v1/events").await.expect(200)["next"].as_str().unwrap().to_owned();
    let lapsing = with(cart("bob", &[("shoe", 1)]), json!({"hold_seconds": 1}));
    let lapsing = shop.place("key", lapsing).await.expect(201);
    let Shop { server, database } = shop;
    drop(server);

    let (dump, restored) = (cluster.path("dump"), cluster.database());
    let mut save = cluster.command("pg_dump");
    output(save.args(["--format=custom", "--file"]).arg(&dump).arg(&database.url));
    let mut load = cluster.command("pg_restore");
    output(load.args(["--single-transaction", "--no-owner", "--dbname", &restored.url]).arg(&dump));
    let shop = Server::start(&restored.url, &[]);

    let replay = shop.place("key", order).await;
    assert_eq!(replay.header("idempotent-replayed"), Some("true"));
    assert_eq!(replay.expect(201), held);
    shop.buy("ann", "shoe").await.refused(409, "buyer_limit_reached");
    let expired = async || (shop.counts("shoe").await == [9, 1, 0]).then_some(());
    eventually("the brief hold expires", expired).await;
    shop.act(&held, "confirm", json!({"payment_reference": "paid"})).await.expect(200);

    let page = shop.get(&format!("/v1/events?after={cursor}")).await.expect(200);
    let told = |event: &Value| json!([event["type"], event["data"]["order_id"]]);
    assert_eq!(
        page["data"].as_array().unwrap().iter().map(told).collect::<Value>(),
        json!([
            ["order.held", lapsing["id"]],
            ["order.expired", lapsing["id"]],
            ["order.confirmed", held["id"]]
        ])
    );
    shop.assert_audit_is_clean().await;
}

//! A batch frees its locks, and so can be seen, before it is durable. Nothing may rest on it until then.

use futures_util::future::join_all;

use super::{
    cluster::{Cluster, slow_down_commits, until_counted},
    control::sabotage,
    load::Load,
    rounds,
    under_load::{CARELESS, replicas},
};
use crate::harness::{Database, Server, cart, connect, eventually, json, new_key, with};

const ORDERS: &str = "SELECT count(*) FROM stockade.orders";
const WAITS_FOR_STANDBY: &str = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'";

/// Two orders in one batch. A writer's first batch always frees its locks early.
async fn place_pair(server: &Server, key: &str) -> Vec<String> {
    let order =
        |n| with(cart(&format!("{key}-{n}"), &[("shoe", 1)]), json!({"idempotency_key": key}));
    let answer = server.post("/v1/orders/batch", json!({"orders": [order(1), order(2)]})).await;
    let code =
        |result: &serde_json::Value| result["problem"]["code"].as_str().unwrap_or("ok").to_owned();
    answer.body["results"]
        .as_array()
        .map_or(vec![answer.code().into()], |all| all.iter().map(code).collect())
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn postgresql_can_crash_and_waits_can_be_ended_while_commits_are_slow() {
    let mut cluster = Cluster::launch(&CARELESS);
    let database = cluster.database();
    slow_down_commits(&database).await;
    let servers = replicas::<3>(&database.url);
    let mut load = Load::start(&servers).await;
    let end_a_wait = "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
                      WHERE state = 'active' AND pid <> pg_backend_pid() AND query LIKE 'SET LOCAL sync%'";
    for _ in rounds().flat_map(|_| 0..2) {
        load.progress().await;
        until_counted(&database, end_a_wait).await;
        cluster.crash();
        cluster.start(&CARELESS).unwrap();
    }
    load.assert_promises_held(&database).await;
}

#[tokio::test]
async fn an_answered_order_survives_a_crash_only_because_the_wait_writes_something() {
    let mut cluster = Cluster::launch(&CARELESS);
    let database = cluster.database();
    for (key, is_sabotaged) in [("kept", false), ("lost", true)] {
        let [server] = replicas(&database.url);
        server.post("/v1/admin/items", json!({"sku": "shoe", "quantity": 9})).await;
        if is_sabotaged {
            sabotage(&database, "pg_logical_emit_message(true, 'stockade', '')", "''").await;
        }
        // Numbering the order's event would flush the order too.
        let blocker = connect(&database.url).await;
        blocker.batch_execute("CHECKPOINT").await.unwrap();
        blocker.batch_execute("BEGIN; SELECT FROM stockade.feed FOR UPDATE").await.unwrap();
        assert_eq!(place_pair(&server, key).await, ["ok"; 2]);
        cluster.crash();
        cluster.start(&CARELESS).unwrap();
        assert_eq!(database.number(ORDERS).await, 2, "{key}");
    }
}

#[tokio::test]
async fn while_the_standby_is_away_an_unanswered_order_is_shown_to_nobody_and_few_are_taken() {
    let (primary, mut standby) = Cluster::pair().await;
    let database = primary.database();
    let [server, other] = replicas(&database.url);
    server.add_item("shoe", 100, json!({})).await;
    let cursor = server.list("/v1/events").await.len();
    standby.stop();

    let meanwhile = async {
        until_counted(&database, ORDERS).await;
        let id = "SELECT replace(id::text, '-', '') FROM stockade.orders LIMIT 1";
        let id: String = connect(&database.url).await.query_one(id, &[]).await.unwrap().get(0);
        let paths =
            [format!("/v1/orders/{id}"), "/v1/orders".into(), format!("/v1/events?after={cursor}")];
        let reads = join_all(paths.iter().map(|path| other.get(path)));
        let (reads, repeats) = tokio::join!(reads, place_pair(&other, "first"));
        assert!(reads.iter().all(|read| read.status == 503), "{reads:#?}");
        assert!(repeats.iter().all(|code| code == "outcome_unknown"), "{repeats:?}");
    };
    let (first, ()) = tokio::join!(place_pair(&server, "first"), meanwhile);
    assert_eq!(first, ["outcome_unknown"; 2]);

    let waiting = format!("SELECT count(*) {WAITS_FOR_STANDBY}");
    let waiting_before = database.number(&waiting).await;
    for _ in 0..2 {
        assert_eq!(place_pair(&server, &new_key()).await, ["unavailable"; 2]);
    }
    server.get("/readyz").await.refused(503, "unavailable");
    assert_eq!(database.number(ORDERS).await, 2);
    assert!(database.number(&waiting).await <= waiting_before + 1);

    standby.start(&[]).unwrap();
    eventually("a repeat succeeds", async || {
        (place_pair(&other, "first").await == ["ok"; 2]).then_some(())
    })
    .await;
    assert_eq!(server.list("/v1/orders").await.len(), 2);
    server.assert_audit_is_clean().await;
}

#[tokio::test]
async fn with_the_setting_off_no_batch_waits_in_a_transaction_of_its_own() {
    let database = Database::fresh().await;
    let broken = "DO $$ BEGIN EXECUTE format('DROP FUNCTION %I.wait_until_durable', (SELECT name FROM stockade.releases)); END $$";
    database.execute(broken).await;
    let careful =
        Server::start(&database.url, &[("STOCKADE_DATABASE__UNLOCK_BEFORE_FLUSH", "false")]);
    careful.add_item("shoe", 9, json!({})).await;
    assert_eq!(place_pair(&careful, "careful").await, ["ok"; 2]);
    assert_eq!(careful.list("/v1/orders").await.len(), 2);

    let [usual] = replicas(&database.url);
    assert_eq!(place_pair(&usual, "usual").await, ["outcome_unknown"; 2]);
}

//! Replicas of two releases on one database. The later one is this code with further migrations.

use stockade::{app::Replica, postgres::Schema, settings::Settings};
use tokio::sync::oneshot;

use super::{load::Load, under_load::replicas};
use crate::harness::{ADMIN, Client, Database, json};

/// What a release may do without retiring the one before it.
const ADDITIONS: &str = "
    ALTER TABLE stockade.items ADD colour text;
    ALTER TABLE stockade.sales ADD banner text NOT NULL DEFAULT '';
    ALTER TABLE stockade.orders ADD channel text;
    ALTER TYPE stockade.cause ADD VALUE 'donated';
    ALTER TYPE stockade.status ADD VALUE 'shipped'";

/// Serves on a thread of its own until it is dropped.
struct Later {
    client: Client,
    _stop: oneshot::Sender<()>,
}

impl Later {
    async fn start(database: &Database, schema: Schema) -> Self {
        let environment = [
            ("DATABASE_URL", &*database.url),
            ("STOCKADE_LISTEN", "127.0.0.1:0"),
            ("STOCKADE_ADMIN_TOKEN", ADMIN),
        ];
        let settings =
            Settings::load(None, environment.map(|(name, value)| (name.into(), value.into())))
                .unwrap();
        let ((listening, address), (_stop, stopped)) = (oneshot::channel(), oneshot::channel());
        std::thread::spawn(move || {
            actix::System::new().block_on(async {
                let replica = Replica::build(&settings, &schema).await.unwrap();
                listening.send(replica.address).unwrap();
                replica.run(async { drop(stopped.await) }).await
            })
        });
        Self { client: Client::new(format!("http://{}", address.await.unwrap()), ADMIN), _stop }
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn two_releases_sell_side_by_side_until_a_new_rule_retires_the_older() {
    let database = Database::fresh().await;
    let servers = replicas::<2>(&database.url);
    let mut load = Load::start(&servers).await;
    load.progress().await;

    let next = Schema::default().followed_by(ADDITIONS).unwrap();
    let later = Later::start(&database, next.clone()).await;
    load.replace(1, &later.client);
    load.progress().await;
    let [restarted] = replicas::<1>(&database.url);
    load.replace(0, &restarted);
    load.progress().await;
    servers[0].get("/readyz").await.expect(200);
    assert_eq!(load.seen("500 internal_error"), 0);

    let new_rule = format!("CALL stockade.retire_releases_before({})", next.version() + 1);
    let latest = Later::start(&database, next.followed_by(&new_rule).unwrap()).await;
    for retired in [&*restarted, &*servers[0], &later.client] {
        let refusal = retired.restock("left", "key", json!({"quantity": 1})).await;
        assert!(refusal.refused(503, "unavailable")["detail"].to_string().contains("too old"));
        retired.get("/readyz").await.refused(503, "unavailable");
    }
    load.replace(1, &latest.client);
    load.progress().await;
    load.replace(0, &latest.client);
    load.assert_promises_held(&database).await;
}

#[tokio::test]
async fn an_event_of_a_later_release_passes_through_the_feed_as_it_was_stored() {
    let database = Database::fresh().await;
    let [server] = replicas(&database.url);
    let event = r#"INSERT INTO stockade.events (at, order_ids, contents, types, details)
                   VALUES (now(), '{NULL}', '{1}', '{item.donated}', ARRAY['{"to": "a school"}'])"#;
    database.execute(event).await;
    server.add_item("shoe", 1, json!({"price": {"amount": 5, "currency": "EUR"}})).await;
    server.buy("ann", "shoe").await.expect(201);
    let feed = server.list("/v1/events").await;
    assert_eq!(
        (&feed[0]["type"], &feed[0]["data"]),
        (&json!("item.donated"), &json!({"to": "a school"}))
    );

    database.execute("DELETE FROM stockade.orders").await;
    assert_eq!(server.list("/v1/events").await, feed);
    assert_eq!(feed[2]["data"]["amount"]["amount"], 5);
}

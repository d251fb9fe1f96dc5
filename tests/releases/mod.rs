//! Every release's stored data, under today's code. Each folder here is a database that a release
//! made, with the answers that it gave. CONTRIBUTING.md says how to add one; none is ever edited.

mod fixture;
mod making;

use std::{collections::BTreeSet, fs, path::PathBuf};

use stockade::cli::local::Redis;

use self::fixture::Fixture;
use crate::{harness::*, webhooks::receiver::Receiver};

const VERSION: &str = env!("CARGO_PKG_VERSION");

// The checks look for these names in every kept fixture.
/// The buyer, key and SKU of a hold that was running when the dump was made.
const LAPSING: &str = "lapsing";
/// An item of which no event has reached the webhook endpoint.
const UNTOLD: &str = "UNTOLD";
const TEST_SALE: &str = "rehearsal";

fn releases() -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests", "releases"].iter().collect()
}

fn id(record: &Value) -> &str {
    record["id"].as_str().unwrap()
}

fn endpoint(receiver: &Receiver) -> [(&str, &str); 2] {
    [
        ("STOCKADE_WEBHOOK_URL", &receiver.url),
        ("STOCKADE_WEBHOOK_SECRET", "webhook-secret-for-tests"),
    ]
}

#[tokio::test]
async fn every_releases_database_migrates_and_answers_as_it_did() {
    let entries = fs::read_dir(releases()).unwrap().map(|entry| entry.unwrap().path());
    let kept: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    assert!(kept.contains(&releases().join(VERSION)), "{VERSION} has no fixture");
    for folder in kept {
        println!("checking {}", folder.display());
        check(&Fixture::read(&folder)).await;
    }
}

/// Keeps the maker in step with the schema between releases, and makes each release's fixture.
#[tokio::test]
async fn a_new_fixture_holds_every_kind_of_record() {
    let fixture = making::make().await;
    check(&fixture).await;
    if std::env::var_os("STOCKADE_KEEP_FIXTURE").is_some() {
        fixture.write(&releases().join(VERSION));
    }
}

async fn check(fixture: &Fixture) {
    let database = Database::empty().await;
    database.execute(&fixture.dump).await;
    assert_every_kind_is_there(&database).await;

    let home = tempfile::tempdir().unwrap();
    let redis = Redis::launch(home.path(), &[]).unwrap();
    let server = Server::start(&database.url, &[("REDIS_URL", &redis.url())]);
    let shop = Shop { server, database };
    // A replica of 0.1.0 that was left running would write through these.
    let old_functions = "SELECT count(*) FROM pg_proc WHERE pronamespace = 'stockade'::regnamespace
                         AND proname IN ('lock_facts', 'record', 'prepare_to_write')";
    assert_eq!(shop.database.number(old_functions).await, 0);
    shop.assert_audit_is_clean().await;
    for (question, then) in &fixture.answers {
        let now = question.ask(&shop).await;
        assert!(includes(&now, then), "{question:?}\nwas answered with {then}\nand now with {now}");
    }

    the_hold_and_the_feed_go_on(&shop, fixture.cursor()).await;
    webhooks_are_caught_up(&shop).await;
    open_business_can_be_closed(&shop).await;
    shop.assert_audit_is_clean().await;
}

/// Every column of every table has a value in some row, and an enum's column each of its values.
async fn assert_every_kind_is_there(database: &Database) {
    let searches = "
        SELECT format('SELECT FROM stockade.%I WHERE %I %s', relname, attname,
                      coalesce('= ' || quote_literal(enumlabel), 'IS NOT NULL'))
        FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
        LEFT JOIN pg_enum ON enumtypid = atttypid
        WHERE relnamespace = 'stockade'::regnamespace AND relkind IN ('r', 'p')";
    let (client, mut fruitless) = (connect(&database.url).await, Vec::new());
    for row in client.query(searches, &[]).await.unwrap() {
        let search: String = row.get(0);
        if client.query(&search, &[]).await.unwrap().is_empty() {
            fruitless.push(search);
        }
    }
    assert!(fruitless.is_empty(), "making.rs must store something for {fruitless:#?}");
}

async fn the_hold_and_the_feed_go_on(shop: &Shop, cursor: &str) {
    // Only a new fixture needs this: the hold in a kept one fell due long ago.
    shop.database.pass_time(3600).await;
    let order = cart(LAPSING, &[(LAPSING, 1)]);
    let lapsed = shop.place(LAPSING, order.clone()).await.expect(201);
    assert_eq!(lapsed["status"], "expired");
    let next = shop.place("again", order).await.expect(201);
    assert_eq!(
        shop.events_after(cursor).await,
        json!([["order.expired", lapsed["id"]], ["order.held", next["id"]]])
    );
}

/// The dead letter, the delivery between attempts, and the event that was never queued.
async fn webhooks_are_caught_up(shop: &Shop) {
    let receiver = Receiver::answering(200);
    let sender = Server::start(&shop.database.url, &endpoint(&receiver));
    sender.post("/v1/admin/webhooks/redeliver", json!({})).await.expect(200);

    let feed = shop.list("/v1/events").await;
    let untold = feed.iter().skip_while(|event| event["data"]["lines"][0]["sku"] != UNTOLD);
    let untold: BTreeSet<_> = untold.map(id).collect();
    assert!(untold.len() >= 3);
    eventually("every webhook arrives, and no earlier one", async || {
        let received = receiver.wait_for(untold.len()).await;
        let ids = received.iter().map(|(headers, _)| headers["webhook-id"].to_str().unwrap());
        (ids.collect::<BTreeSet<_>>() == untold).then_some(())
    })
    .await;
}

async fn open_business_can_be_closed(shop: &Shop) {
    for due in shop.list("/v1/refunds-due").await {
        shop.post(&format!("/v1/refunds-due/{}/settle", id(&due)), json!({})).await.expect(200);
    }
    for order in shop.list("/v1/orders?status=confirmed").await {
        let refunded = shop.refund(&order, "closing", json!({"restock": true})).await.expect(200);
        assert_eq!(refunded["status"], "refunded");
    }
    shop.delete(&format!("/v1/admin/sales/{TEST_SALE}")).await.expect(204);
}

//! What Stockade promises a crowd.

use std::collections::HashSet;

use futures_util::future::join_all;
use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};

use super::*;

#[tokio::test]
async fn exactly_ten_of_a_thousand_buyers_on_two_replicas_win_ten_units() {
    stockade::app::allow_many_connections();
    let shop = shop_with(10, json!({})).await;
    let replicas: [&Client; 2] = [&shop, &shop.replica()];
    let buy = async |n: usize| replicas[n % 2].buy(&format!("buyer-{n}"), "A").await;
    let answers = join_all((0..1000).map(buy)).await;

    assert_eq!(count_of(&answers, 201), 10);
    assert_eq!(answers.iter().filter(|answer| answer.code() == "all_held").count(), 990);
    assert_eq!(shop.counts("A").await, [0, 10, 0]);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_crowd_on_two_replicas_fills_a_capacity_exactly() {
    let shop = Shop::open().await;
    shop.add_sale("drop", json!({"capacity": 25})).await;
    let skus = ["A", "B", "C"];
    for sku in skus {
        shop.add_item(sku, 20, json!({"sale": "drop"})).await;
    }
    let replicas: [&Client; 2] = [&shop, &shop.replica()];
    let buy = async |n: usize| replicas[n % 2].buy(&format!("buyer-{n}"), skus[n % 3]).await;
    let answers = join_all((0..150).map(buy)).await;

    assert_eq!((count_of(&answers, 201), count_of(&answers, 409)), (25, 125));
    assert_eq!(shop.get("/v1/sales/drop").await.expect(200)["held"], 25);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn no_order_is_answered_before_its_commit() {
    let shop = shop_with(5, json!({})).await;
    // A deferred trigger runs within the COMMIT, so this one fails the commit and nothing earlier.
    let sabotage = "
        CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no'; END $$;
        CREATE CONSTRAINT TRIGGER fail AFTER INSERT ON stockade.orders INITIALLY DEFERRED
        FOR EACH ROW WHEN (NEW.buyer = 'doomed') EXECUTE FUNCTION fail()";
    shop.database.execute(sabotage).await;
    let results =
        shop.place_all(["ann", "doomed", "bob"].map(|buyer| cart(buyer, &[("A", 1)]))).await;

    assert_eq!(each(&results, "status"), json!([201, 500, 201]));
    assert_eq!(shop.database.number("SELECT count(*) FROM stockade.orders").await, 2);
    assert_eq!(shop.counts("A").await, [3, 2, 0]);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn one_key_gives_one_order_at_once_after_a_restart_and_after_selling_out() {
    let Shop { server, database } = shop_with(2, json!({})).await;
    let twenty_times = async |replicas: &[&Server]| {
        let place = |n: usize| replicas[n % replicas.len()].place("key", cart("ann", &[("A", 1)]));
        join_all((0..20).map(place)).await
    };
    let mut answers = twenty_times(&[&server, &Server::start(&database.url, &[])]).await;
    drop(server);
    let server = Server::start(&database.url, &[]);
    answers.extend(twenty_times(&[&server]).await);
    purchase(&server, "bob", &[("A", 1)]).await;
    answers.extend(twenty_times(&[&server]).await);

    assert_eq!(count_of(&answers, 201), 60);
    assert!(answers.iter().all(|answer| answer.body == answers[0].body));
    assert_eq!(answers.iter().filter(|answer| !answer.was_replayed()).count(), 1);
    assert_eq!(server.counts("A").await, [0, 1, 1]);
    server.assert_audit_is_clean().await;
}

#[tokio::test]
async fn duplicates_and_tries_over_the_limit_keep_no_unit_from_selling() {
    let shop = shop_with(100, json!({"per_buyer_limit": 1})).await;
    let replicas: [&Client; 2] = [&shop, &shop.replica()];
    let attempt = |n: usize| {
        let (key, quantity) = match n / 100 % 3 {
            0 => ("same".into(), 1),
            1 => (new_key(), 1),
            _ => (new_key(), 2),
        };
        let order = cart(&format!("buyer-{}", n % 100), &[("A", quantity)]);
        with(order, json!({"idempotency_key": key}))
    };
    let mut attempts: Vec<_> = (0..10_100).map(attempt).collect();
    attempts.shuffle(&mut StdRng::seed_from_u64(1));
    let batches = attempts.chunks(500).enumerate();
    let results = join_all(batches.map(|(n, batch)| replicas[n % 2].place_all(batch.to_vec())));

    let mut winners = HashSet::new();
    for result in results.await.concat() {
        match result["replayed"].as_bool() {
            Some(false) => assert!(winners.insert(result["order"]["buyer"].clone())),
            Some(true) => {}
            None => assert_eq!(result["problem"]["code"], "buyer_limit_reached"),
        }
    }
    assert_eq!(winners.len(), 100);
    assert_eq!(shop.counts("A").await, [0, 100, 0]);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_restock_through_one_replica_is_on_sale_at_once_on_another() {
    let shop = shop_with(0, json!({})).await;
    let other = shop.replica();
    for round in 1..=5 {
        assert_eq!(other.buy("early", "A").await.status, 409);
        shop.restock("A", &new_key(), json!({"quantity": 5})).await.expect(200);
        let answers = join_all((0..12).map(|_| other.buy("ann", "A"))).await;
        assert_eq!((count_of(&answers, 201), count_of(&answers, 409)), (5, 7));
        assert_eq!(shop.counts("A").await, [0, 5 * round, 0]);
    }
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn opposed_carts_among_cancels_and_restocks_take_all_or_nothing() {
    let shop = shop_with(6, json!({})).await;
    shop.add_item("B", 4, json!({})).await;
    let replicas: [&Client; 2] = [&shop, &shop.replica()];
    let shopper = async |n: usize| {
        let lines = if n % 4 < 2 { [("A", 1), ("B", 1)] } else { [("B", 1), ("A", 1)] };
        let mut kept = 0;
        for turn in 0..10 {
            let answer = replicas[n % 2].place(&new_key(), cart("ann", &lines)).await;
            match answer.status {
                201 if turn % 5 == 4 => kept += 1,
                201 => drop(replicas[turn % 2].cancel(&answer.body).await.expect(200)),
                _ => drop(answer.refused(409, "all_held")),
            }
        }
        kept
    };
    let restocker = async |sku| {
        for turn in 0..10 {
            replicas[turn % 2].restock(sku, &new_key(), json!({"quantity": 1})).await.expect(200);
        }
    };
    let (kept, ..) = tokio::join!(join_all((0..24).map(shopper)), restocker("A"), restocker("B"));

    let kept: i64 = kept.iter().sum();
    assert_eq!(shop.counts("A").await, [16 - kept, kept, 0]);
    assert_eq!(shop.counts("B").await, [14 - kept, kept, 0]);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn the_first_to_come_are_served() {
    let shop = shop_with(300, json!({"per_buyer_limit": 1})).await;
    // A batch is the one way to fix the order of arrival. Every third order is over the limit, and
    // the units set aside for it must go to the next in line.
    let order = |n: i64| cart(&format!("buyer-{n}"), &[("A", if n % 3 == 0 { 2 } else { 1 })]);
    let results = shop.place_all((0..1000).map(order)).await;

    let winners: Vec<_> = (0..1000).filter(|&n| results[n]["status"] == 201).collect();
    assert_eq!(winners, (0..450).filter(|n| n % 3 != 0).collect::<Vec<_>>());
    shop.assert_audit_is_clean().await;
}

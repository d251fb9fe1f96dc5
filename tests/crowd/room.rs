use std::time::Instant;

use futures_util::future::join_all;

use super::*;

async fn census(venue: &Venue) -> Value {
    venue.with_token(VIEWER).get("/v1/admin/queues").await.expect(200)["data"][0].clone()
}

#[tokio::test]
async fn a_queued_sale_is_refused_without_redis() {
    let shop = Shop::open().await;
    let sale = json!({"id": "drop", "starts_at": PAST, "admission": "queue"});
    let answer = shop.post("/v1/admin/sales", sale).await;
    assert!(answer.text.contains("REDIS_URL"), "{}", answer.text);
    answer.invalid("admission");
    shop.add_drop(1, json!({})).await;
    shop.patch("/v1/admin/sales/drop", json!({"admission": "queue"})).await.invalid("admission");
    let problem = shop.post(QUEUE, json!({"buyer": "b"})).await.refused(404, "not_found");
    assert_eq!(problem["detail"], "There is no such sale with a waiting room.");
}

#[tokio::test]
async fn the_room_admits_as_the_stock_allows_and_is_the_waiting_list() {
    let venue = Venue::open(&[]).await;
    venue.add_queued_drop(2, PAST).await;
    let (a, b) = (venue.join("a").await, venue.join("b").await);
    assert_eq!([&a["state"], &b["state"]], ["admitted", "admitted"]);
    for _ in 0..2 {
        for (buyer, position) in [("c", 1), ("d", 2), ("e", 3)] {
            let place = venue.join(buyer).await;
            assert_eq!(
                (&place["state"], &place["position"]),
                (&json!("waiting"), &json!(position))
            );
            assert_eq!((place.get("pass"), place.get("ticket")), (None, None));
        }
    }
    assert_eq!(venue.poll("a").await["pass"], a["pass"]);
    assert_eq!(
        census(&venue).await,
        json!({"sale": "drop", "waiting": 3, "passes": 2, "admitted": 2})
    );
    let gauges = ["queue_waiting 3\n", "queue_passes 2\n", "queue_admissions_total 2\n"];
    eventually("the metrics show it", async || {
        let metrics = venue.get("/metrics").await.text;
        gauges.iter().all(|gauge| metrics.contains(gauge)).then_some(())
    })
    .await;

    let paid = venue.buy_with("a", &a).await.expect(201);
    let dropped = venue.buy_with("b", &b).await.expect(201);
    venue.pay(&paid, "a").await.expect(200);
    assert_eq!(venue.poll("c").await["state"], "waiting");
    venue.cancel(&dropped).await.expect(200);
    let c = venue.until("c", "admitted").await;
    assert_eq!(venue.poll("d").await["state"], "waiting");

    venue.buy_with("c", &c).await.expect(201);
    venue.shop.database.pass_time(601).await;
    let d = venue.until("d", "admitted").await;
    venue.pay(&venue.buy_with("d", &d).await.expect(201), "d").await.expect(200);
    venue.until("e", "sold_out").await;
    assert_eq!(venue.poll("b").await["state"], "sold_out");
    assert_eq!(venue.join("f").await["state"], "sold_out");

    venue.restock("SHOE", "k", json!({"quantity": 1})).await.expect(200);
    assert_eq!(
        venue.until("f", "waiting").await["position"],
        2,
        "b went to the back before f came"
    );
    venue.until("e", "admitted").await;
    venue.edit_drop(json!({"ends_at": "2021-01-01T00:00:00Z"})).await;
    assert_eq!(venue.poll("f").await["state"], "ended");
    venue.assert_audit_is_clean().await;
}

#[tokio::test]
async fn two_replicas_admit_no_more_than_the_units_and_sell_them_all() {
    let venue = Venue::open(&[]).await;
    venue.add_drop(100, json!({"admission": "queue", "capacity": 20})).await;
    let second = venue.replica();
    let (replicas, buyers) = ([&*venue, &*second], buyers(80));
    let shopper = async |(nth, buyer): (usize, &String)| {
        replicas[nth % 2].join(buyer).await;
        let decided = async || {
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
            Some(replicas[nth % 2].poll(buyer).await).filter(|place| place["state"] != "waiting")
        };
        let place = eventually("a verdict", decided).await;
        if place["state"] == "admitted" {
            let order = replicas[(nth + 1) % 2].buy_with(buyer, &place).await.expect(201);
            venue.pay(&order, buyer).await.expect(200);
        }
    };
    join_all(buyers.iter().enumerate().map(shopper)).await;
    assert_eq!(venue.counts("SHOE").await, [80, 0, 20]);
    assert_eq!(census(&venue).await["admitted"], 20);
}

#[tokio::test]
async fn every_order_needs_a_pass_for_its_own_buyer_and_sale() {
    let venue = Venue::open(&[]).await;
    venue.add_queued_drop(5, PAST).await;
    venue.add_sale("other", json!({"admission": "queue"})).await;
    venue.add_item("HAT", 5, json!({"sale": "other"})).await;
    let shop = venue.with_token(SHOP);
    let place = shop.post(QUEUE, json!({"buyer": "a"})).await.expect(200);
    let elsewhere = shop.post("/v1/sales/other/queue?buyer=a", json!({})).await.expect(200);
    assert_eq!(elsewhere["state"], "admitted");

    shop.buy("a", "SHOE").await.refused(403, "not_admitted");
    for (buyer, place) in [("b", &place), ("a", &elsewhere), ("a", &json!({"pass": "made up"}))] {
        venue.buy_with(buyer, place).await.refused(403, "not_admitted");
    }
    let kept = shop.get("/v1/sales/other/queue?buyer=a").await.expect(200);
    assert_eq!(kept["pass"], elsewhere["pass"], "a pass shown to the wrong sale is not spent");
    let order = |buyer| with(cart(buyer, &[("SHOE", 1)]), json!({"pass": place["pass"]}));
    let results = shop.place_all([order("b"), order("a")]).await;
    assert_eq!([&results[0]["status"], &results[1]["status"]], [403, 201]);
    eventually("used", async || (census(&venue).await["passes"] == 0).then_some(())).await;
}

#[tokio::test]
async fn a_place_is_its_own_buyers_and_a_viewer_only_looks() {
    let venue = Venue::open(&[("STOCKADE_WAITING_ROOM__MAX_WAITING", "1")]).await;
    venue.add_drop(1, json!({"admission": "queue", "paused": true})).await;
    venue.as_buyer("a").get(QUEUE).await.refused(404, "not_found");
    assert_eq!(venue.join("a").await["position"], 1);
    assert_eq!(venue.join("a").await["position"], 1);
    venue.post(QUEUE, json!({"buyer": "b"})).await.refused(503, "overloaded");
    venue.post(QUEUE, json!({})).await.invalid("buyer");
    let of_a = format!("{QUEUE}?buyer=a");
    venue.as_buyer("b").get(&of_a).await.refused(403, "forbidden");
    let for_hats = sign(SECRET, &with(claims("b"), json!({"skus": ["HAT"]})));
    venue.with_token(&for_hats).post(QUEUE, json!({})).await.refused(403, "forbidden");

    venue.edit_drop(json!({"paused": false})).await;
    let look = async || venue.with_token(VIEWER).get(&of_a).await.expect(200);
    assert_eq!(look().await["state"], "waiting");
    assert!(venue.with_token(SHOP).get(&of_a).await.expect(200)["pass"].is_string());
    let seen = look().await;
    assert_eq!((&seen["state"], seen.get("pass")), (&json!("admitted"), None));
}

#[tokio::test]
async fn a_lapsed_pass_makes_way_and_still_replays_its_order() {
    let venue = Venue::open(&[("STOCKADE_WAITING_ROOM__PASS_SECONDS", "4")]).await;
    venue.add_queued_drop(2, PAST).await;
    let order =
        with(cart("quick", &[("SHOE", 1)]), json!({"pass": venue.join("quick").await["pass"]}));
    venue.place("k", order.clone()).await.expect(201);
    venue.join("slow").await;
    let slow = venue.until("slow", "admitted").await;
    venue.join("next").await;
    venue.join("last").await;

    venue.until("next", "admitted").await;
    venue.buy_with("slow", &slow).await.refused(403, "not_admitted");
    assert_eq!(venue.join("slow").await["position"], 2);
    assert!(venue.place("k", order.clone()).await.was_replayed());
    venue.place("another", order).await.refused(403, "not_admitted");
}

#[tokio::test]
async fn a_buyer_who_gives_up_a_hold_goes_to_the_back_and_the_next_gets_the_unit() {
    let venue = Venue::open(&[]).await;
    venue.add_queued_drop(1, PAST).await;
    let a = venue.join("a").await;
    for buyer in ["b", "c", "d"] {
        venue.join(buyer).await;
    }
    let order = venue.buy_with("a", &a).await.expect(201);
    venue.as_buyer("a").cancel(&order).await.expect(200);
    assert_eq!(venue.poll("a").await["state"], "waiting");
    let b = venue.until("b", "admitted").await;
    venue.buy_with("a", &a).await.refused(403, "not_admitted");
    assert_eq!(venue.poll("a").await["position"], 3);

    // The room hears of an expiry when the pass is refused.
    venue.buy_with("b", &b).await.expect(201);
    venue.shop.database.pass_time(601).await;
    let c = venue.until("c", "admitted").await;
    venue.buy_with("b", &b).await.refused(403, "not_admitted");
    assert_eq!(venue.poll("b").await["position"], 3);

    venue.cancel(&venue.buy_with("c", &c).await.expect(201)).await.expect(200);
    assert_eq!(venue.poll("c").await["state"], "waiting");
    let d = venue.until("d", "admitted").await;
    venue.cancel(&venue.buy_with("d", &d).await.expect(201)).await.expect(200);

    // The first pass, and a repeat of its cancel, cost nothing of the second turn.
    let again = venue.until("a", "admitted").await;
    venue.buy_with("a", &a).await.refused(403, "not_admitted");
    venue.cancel(&order).await.expect(200);
    assert_eq!(venue.poll("a").await["pass"], again["pass"]);
    venue.buy_with("a", &again).await.expect(201);
    venue.assert_audit_is_clean().await;
}

#[tokio::test]
async fn those_who_have_left_are_passed_over_and_keep_their_places() {
    let venue = Venue::open(&[("STOCKADE_WAITING_ROOM__ABSENT_SECONDS", "1")]).await;
    venue.add_drop(1, json!({"admission": "queue", "paused": true})).await;
    venue.join("away").await;
    for some in buyers(1200).chunks(100) {
        join_all(some.iter().map(|buyer| venue.post(QUEUE, json!({"buyer": buyer})))).await;
    }
    assert_eq!(venue.join("present").await["position"], 1202);

    let started = Instant::now();
    venue.edit_drop(json!({"paused": false})).await;
    venue.until("present", "admitted").await;
    assert!(started.elapsed().as_millis() >= 900, "the front of the line had no time to call");
    assert_eq!(venue.join("late").await["position"], 1);
    assert_eq!(venue.poll("away").await["position"], 1);
    assert_eq!(venue.poll("late").await["position"], 2);
}

#[tokio::test]
async fn no_more_places_are_kept_for_the_absent_than_the_line_holds() {
    let venue = Venue::open(&[
        ("STOCKADE_WAITING_ROOM__ABSENT_SECONDS", "1"),
        ("STOCKADE_WAITING_ROOM__MAX_WAITING", "2"),
    ])
    .await;
    venue.add_drop(1, json!({"admission": "queue"})).await;
    let look = async |buyer| venue.with_token(VIEWER).get(&format!("{QUEUE}?buyer={buyer}")).await;
    for pair in [["a", "b"], ["c", "d"]] {
        venue.edit_drop(json!({"paused": true})).await;
        for buyer in pair {
            venue.join(buyer).await;
        }
        venue.edit_drop(json!({"paused": false})).await;
        let passed_over = async || (look(pair[1]).await.status == 404).then_some(());
        eventually("they are passed over", passed_over).await;
    }
    venue.as_buyer("c").get(QUEUE).await.refused(404, "not_found");
    assert_eq!(venue.poll("a").await["state"], "admitted");
}

#[tokio::test]
async fn a_buyer_whose_size_is_gone_does_not_keep_a_seat_from_the_next() {
    let venue = Venue::open(&[("STOCKADE_WAITING_ROOM__ABSENT_SECONDS", "1")]).await;
    venue.add_queued_drop(0, PAST).await;
    venue.add_item("HAT", 1, json!({"sale": "drop"})).await;
    let first = venue.join("first").await;
    assert_eq!(venue.join("next").await["state"], "waiting");
    venue.buy_with("first", &first).await.refused(409, "sold_out");
    venue.until("next", "admitted").await;
    assert_eq!(venue.poll("first").await["pass"], first["pass"]);
}

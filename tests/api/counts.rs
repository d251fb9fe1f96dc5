//! Counts from an ERP or a stocktake.

use std::cell::Cell;

use futures_util::future::join_all;

use super::*;

async fn count(shop: &Client, body: Value) -> Answer {
    shop.restock("A", &new_key(), body).await
}

async fn import(shop: &Client, quantity: i64, more: Value) -> Answer {
    let import =
        with(json!({"counts": "set", "items": [{"sku": "A", "quantity": quantity}]}), more);
    Answer::to(shop.keyed("/v1/admin/import", &new_key(), &import)).await
}

async fn now(shop: &Client) -> Value {
    shop.get("/v1/admin/overview").await.expect(200)["server_time"].take()
}

/// `available`, `held`, `sold` and `short`.
async fn counts(shop: &Client) -> [i64; 4] {
    let item = shop.get("/v1/items/A").await.expect(200);
    ["available", "held", "sold", "short"].map(|count| item[count].as_i64().unwrap())
}

/// What a program that has only the feed would take to be available, less what is short.
async fn mirrored(shop: &Client) -> i64 {
    let mut held = Vec::new();
    let mut change = |event: &Value| {
        let (data, id) = (&event["data"], event["data"]["order_id"].clone());
        let units = data["lines"][0]["quantity"].as_i64().unwrap_or(0);
        let was_held = held.extract_if(.., |other| *other == id).count() > 0;
        match text(&event["type"]) {
            "item.restocked" => data["quantity"].as_i64().unwrap(),
            "order.held" => {
                held.push(id);
                -units
            }
            "order.confirmed" if !was_held => -units,
            "order.cancelled" | "order.expired" => units,
            "order.refunded" if data["restock"] == true => units,
            _ => 0,
        }
    };
    shop.list("/v1/events").await.iter().map(&mut change).sum()
}

#[tokio::test]
async fn a_count_includes_held_units_however_often_it_is_imported() {
    let shop = shop_with(10, json!({})).await;
    hold(&shop, "ann", &[("A", 10)]).await;
    for _ in 0..2 {
        let report = import(&shop, 10, json!({})).await.expect(200);
        assert_eq!(
            (&report["applied"], &report["summary"]["unchanged"]),
            (&json!(true), &json!(1))
        );
        assert_eq!(counts(&shop).await, [0, 10, 0, 0]);
    }
    let report = import(&shop, 7, json!({})).await.expect(200);
    assert_eq!(
        (&report["summary"]["updated"], &report["changes"][0]["short"]),
        (&json!(1), &json!(3))
    );
    count(&shop, json!({"set_unsold": 12})).await.expect(200);
    assert_eq!(counts(&shop).await, [2, 10, 0, 0]);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_count_allows_for_what_happened_since_but_not_for_an_earlier_counts_correction() {
    let shop = shop_with(100, json!({})).await;
    let returned = purchase(&shop, "ann", &[("A", 3)]).await;
    let (earlier, then) = (now(&shop).await, now(&shop).await);
    purchase(&shop, "bob", &[("A", 10)]).await;
    hold(&shop, "cat", &[("A", 4)]).await;
    shop.refund(&returned, "key", json!({"restock": true})).await.expect(200);
    count(&shop, json!({"quantity": 20})).await.expect(200);
    count(&shop, json!({"quantity": -1})).await.expect(200);

    count(&shop, json!({"set_unsold": 50, "as_of": earlier})).await.expect(200);
    let stocktake = json!({"set_unsold": 95, "as_of": then});
    let item = shop.restock("A", "key", stocktake.clone()).await.expect(200);
    assert_eq!(item["counted_at"], then);
    assert_eq!(counts(&shop).await, [95 - 10 + 3 + 20 - 1 - 4, 4, 10, 0]);
    let entry = &shop.list("/v1/admin/items/A/history").await[0];
    assert!(includes(
        entry,
        &with(stocktake.clone(), json!({"stocktake": true, "available_change": 45}))
    ));

    assert!(shop.restock("A", "key", stocktake).await.was_replayed());
    shop.restock("A", "key", json!({"set_unsold": 95}))
        .await
        .refused(422, "idempotency_key_reused");
    count(&shop, json!({"set_unsold": 1, "as_of": earlier})).await.refused(409, "stale_count");
    let stale = import(&shop, 1, json!({"as_of": earlier})).await.expect(200);
    assert_eq!(stale["problems"][0]["problem"]["code"], "stale_count");
    import(&shop, 95, json!({"as_of": then})).await.expect(200);
    count(&shop, json!({"set_unsold": 1, "as_of": from_now(60)})).await.invalid("as_of");
    import(&shop, 1, json!({"as_of": from_now(60)})).await.invalid("as_of");
    import(&shop, 1, json!({"as_of": then, "counts": "add"})).await.invalid("as_of");
    count(&shop, json!({"quantity": 1, "as_of": then})).await.invalid("as_of");
    count(&shop, json!({"quantity": 1, "set_unsold": 1})).await.invalid("set_unsold");
    assert_eq!((counts(&shop).await[0], mirrored(&shop).await), (103, 103));
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_shortfall_is_covered_first_and_its_units_cannot_be_paid_for() {
    let shop = shop_with(6, json!({})).await;
    let mut holds = Vec::new();
    for buyer in ["ann", "bob", "cat"] {
        holds.push(hold(&shop, buyer, &[("A", 2)]).await);
    }
    count(&shop, json!({"set_unsold": 3})).await.expect(200);
    assert_eq!(counts(&shop).await, [0, 6, 0, 3]);
    let checked = json!({"set_available": 5, "expected_available": 0, "expected_total": 6});
    count(&shop, checked).await.refused(409, "stale_count");

    shop.pay(&holds[2], "first").await.expect(200);
    for _ in 0..2 {
        assert_eq!(
            shop.pay(&holds[0], "second").await.refused(409, "refund_due")["reason"],
            "no_stock"
        );
    }
    assert_eq!(shop.list("/v1/refunds-due").await.len(), 1);
    shop.cancel(&holds[0]).await.expect(200);
    assert_eq!(counts(&shop).await, [0, 2, 2, 1]);
    shop.buy("dan", "A").await.refused(409, "all_held");

    count(&shop, json!({"quantity": 3})).await.expect(200);
    shop.pay(&holds[1], "third").await.expect(200);
    assert_eq!((counts(&shop).await, mirrored(&shop).await), ([2, 0, 4, 0], 2));
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_count_succeeds_while_orders_arrive_on_two_replicas() {
    let shop = shop_with(100_000, json!({})).await;
    let (replicas, is_done): ([&Client; 2], _) = ([&shop, &shop.replica()], Cell::new(false));
    let then = now(&shop).await;
    let buy = async |n: usize| {
        while !is_done.get() {
            let order = with(cart(&new_key(), &[("A", 1)]), json!({"confirm": n < 4}));
            replicas[n % 2].place(&new_key(), order).await.expect(201);
        }
    };
    let count_often = async {
        for turn in 0..20 {
            count(replicas[turn % 2], json!({"set_unsold": 90_000, "as_of": then}))
                .await
                .expect(200);
        }
        is_done.set(true);
    };
    tokio::join!(join_all((0..8).map(buy)), count_often);
    let [available, held, sold, _] = counts(&shop).await;
    assert!(held > 0 && sold > 0);
    assert_eq!(available + held + sold, 90_000);
    shop.assert_audit_is_clean().await;
}

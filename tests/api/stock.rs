//! Restocking, and an item's history.

use futures_util::future::join_all;

use super::*;

fn set(available: i64, expected_available: i64, expected_total: i64) -> Value {
    json!({"set_available": available, "expected_available": expected_available, "expected_total": expected_total})
}

#[tokio::test]
async fn a_count_read_before_sales_is_stale_and_a_keyed_delta_applies_once() {
    let shop = shop_with(100, json!({})).await;
    purchase(&shop, "ann", &[("A", 30)]).await;
    shop.restock("A", "set", set(120, 100, 100)).await.refused(409, "stale_count");

    let replicas: [&Client; 2] = [&shop, &shop.replica()];
    let answers =
        join_all(replicas.map(|to| to.restock("A", "add", json!({"quantity": 20})))).await;
    assert_eq!(count_of(&answers, 200), 2);
    assert_ne!(answers[0].was_replayed(), answers[1].was_replayed());
    assert_eq!(shop.counts("A").await, [90, 0, 30]);
    shop.restock("A", "add", json!({"quantity": 21})).await.refused(422, "idempotency_key_reused");
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_set_needs_both_counts_unmoved_and_can_be_repeated() {
    let shop = shop_with(10, json!({})).await;
    hold(&shop, "ann", &[("A", 2)]).await;
    shop.restock("A", "add", json!({"quantity": 2})).await.expect(200);
    shop.restock("A", "set", set(3, 10, 10)).await.refused(409, "stale_count");
    for _ in 0..2 {
        let item = shop.restock("A", "set", set(3, 10, 12)).await.expect(200);
        assert_eq!((&item["available"], &item["total"]), (&json!(3), &json!(5)));
    }
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn stock_stays_between_nothing_and_a_trillion() {
    let shop = shop_with(5, json!({})).await;
    hold(&shop, "ann", &[("A", 2)]).await;
    let add =
        async |quantity: i64| shop.restock("A", &new_key(), json!({"quantity": quantity})).await;
    assert_eq!(add(-4).await.refused(409, "insufficient_stock")["available"], 3);
    add(-3).await.expect(200);
    add(999_999_999_999).await.invalid("quantity");
    assert_eq!(add(999_999_999_998).await.expect(200)["total"], 1_000_000_000_000_i64);

    for (bad, field) in [
        (json!({}), "quantity"),
        (with(set(1, 1, 1), json!({"quantity": 1})), "quantity"),
        (json!({"set_available": 1}), "expected_available"),
        (json!({"set_available": 1, "expected_available": 1}), "expected_total"),
        (set(-1, 1, 1), "set_available"),
        (json!({"quantity": -1, "reason": "\0"}), "reason"),
    ] {
        shop.restock("A", "key", bad).await.invalid(field);
    }
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn the_history_gives_every_change_with_its_cause() {
    let shop = shop_with(10, json!({})).await;
    shop.restock("A", "key", json!({"quantity": -1, "reason": "Damaged"})).await.expect(200);
    let paid = purchase(&shop, "ann", &[("A", 2)]).await;
    shop.refund(&paid, "key", json!({"restock": true})).await.expect(200);
    shop.cancel(&hold(&shop, "bob", &[("A", 3)]).await).await.expect(200);
    hold(&shop, "cat", &[("A", 4)]).await;
    shop.database.pass_time(600).await;

    let history = shop.list("/v1/admin/items/A/history?limit=2").await;
    let fields = ["cause", "total_change", "available_change", "held_change", "sold_change"];
    let rows: Vec<_> = history.iter().map(|change| fields.map(|field| &change[field])).collect();
    let expected = json!([
        ["expired", 0, 4, -4, 0],
        ["placed", 0, -4, 4, 0],
        ["cancelled", 0, 3, -3, 0],
        ["placed", 0, -3, 3, 0],
        ["refunded", 0, 2, 0, -2],
        ["confirmed", 0, 0, -2, 2],
        ["placed", 0, -2, 2, 0],
        ["restocked", -1, -1, 0, 0],
        ["created", 10, 10, 0, 0],
    ]);
    assert_eq!(json!(rows), expected);
    assert_eq!(history[4]["order_ids"], json!([paid["id"]]));
    assert_eq!(history[7]["reason"], "Damaged");
    shop.assert_audit_is_clean().await;
}

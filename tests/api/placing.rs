//! Placing one order.

use super::*;

#[tokio::test]
async fn an_order_is_answered_as_it_is_stored() {
    let shop = shop_with(5, json!({"price": usd(250)})).await;
    shop.add_item("B", 5, json!({"price": {"amount": 100, "currency": "usd"}})).await;
    let body = with(cart("ann", &[("B", 1), ("A", 2)]), json!({"metadata": {"cart": [7, "é"]}}));
    let answer = shop.with_token(SHOP).place("key", body).await;
    assert!(!answer.was_replayed());
    let order = answer.expect(201);

    let expected = json!({
        "buyer": "ann", "sale": null, "status": "held", "total": usd(600), "confirmed_at": null,
        "lines": [
            {"sku": "B", "quantity": 1, "refunded": 0, "unit_price": usd(100)},
            {"sku": "A", "quantity": 2, "refunded": 0, "unit_price": usd(250)},
        ],
        "payments": [], "refunds": [], "metadata": {"cart": [7, "é"]},
    });
    assert_eq!(with(order.clone(), expected), order);
    let id = text(&order["id"]);
    assert!(id.len() <= 32 && id.chars().all(|c| c.is_ascii_alphanumeric()), "{id}");
    assert!(text(&order["created_at"]).ends_with('Z'));
    assert_eq!(hold_length(&order), 600);
    assert_eq!(shop.reread(&order).await, order);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn lines_of_one_sku_are_summed() {
    let shop = shop_with(5, json!({})).await;
    let refusal = shop.place("key", cart("ann", &[("A", 5), ("A", 5)])).await;
    assert_eq!(refusal.refused(409, "insufficient_stock")["available"], 5);
    let order = shop.place("key", cart("ann", &[("A", 2), ("A ", 3)])).await.expect(201);
    assert_eq!(each(order["lines"].as_array().unwrap(), "quantity"), json!([5]));
    assert_eq!(shop.counts("A").await, [0, 5, 0]);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_stock_refusal_says_what_is_short_and_whether_it_may_come_back() {
    let shop = shop_with(2, json!({})).await;
    shop.add_item("PLENTY", 9, json!({})).await;
    let refused = async |code, available: i64| {
        let answer = shop.place("key", cart("bob", &[("PLENTY", 1), ("A", 3)])).await;
        let problem = answer.refused(409, code);
        assert_eq!((&problem["sku"], &problem["available"]), (&json!("A"), &json!(available)));
    };
    refused("insufficient_stock", 2).await;
    let order = hold(&shop, "ann", &[("A", 2)]).await;
    refused("all_held", 0).await;
    shop.pay(&order, "pi_1").await.expect(200);
    refused("sold_out", 0).await;
    assert_eq!(shop.counts("PLENTY").await, [9, 0, 0]);

    shop.restock("A", "more", json!({"quantity": 3})).await.expect(200);
    shop.place("key", cart("bob", &[("PLENTY", 1), ("A", 3)])).await.expect(201);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_repeat_gets_the_order_as_it_now_stands_unless_it_asks_for_something_else() {
    let shop = shop_with(9, json!({})).await;
    shop.add_item("B", 9, json!({})).await;
    let body = cart("ann", &[("A", 2), ("B", 1)]);
    let order = shop.place("key", body.clone()).await.expect(201);
    let cancelled = shop.cancel(&order).await.expect(200);

    let repeat = shop.place("\"key\"", cart("ann", &[("B", 1), ("A", 1), ("A", 1)])).await;
    assert!(repeat.was_replayed());
    assert_eq!(repeat.expect(201), cancelled);
    for other in [
        cart("ann", &[("A", 2)]),
        cart("ann", &[("A", 1), ("B", 1)]),
        cart("ann", &[("UNKNOWN", 1)]),
        with(body, json!({"confirm": true})),
    ] {
        shop.place("key", other).await.refused(422, "idempotency_key_reused");
    }
    let bobs = shop.place("key", cart("bob", &[("A", 1)])).await.expect(201);
    assert_ne!(bobs["id"], order["id"]);
    assert_eq!(shop.counts("A").await, [8, 1, 0]);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn refusals_come_in_a_fixed_order() {
    let shop = Shop::open().await;
    shop.add_sale("drop", json!({"per_buyer_limit": 1})).await;
    shop.add_item("A", 1, json!({"sale": "drop"})).await;
    let first = shop.place("first", cart("ann", &[("A", 1)])).await.expect(201);
    edit_sale(&shop, "drop", json!({"paused": true})).await.expect(200);
    // With SQL, because a waiting room cannot be opened without Redis.
    shop.database.execute("UPDATE stockade.sales SET admission = 'queue'").await;

    assert_eq!(shop.place("first", cart("ann", &[("A", 1)])).await.expect(201), first);
    let unknown = shop.place("second", cart("ann", &[("A", 1), ("NEW", 1)])).await;
    assert_eq!(unknown.refused(422, "unknown_sku")["sku"], "NEW");
    shop.buy("ann", "A").await.refused(409, "sale_paused");
    shop.database.execute("UPDATE stockade.sales SET paused = false").await;
    shop.buy("ann", "A").await.refused(403, "not_admitted");
    edit_sale(&shop, "drop", json!({"admission": "open"})).await.expect(200);
    shop.buy("ann", "A").await.refused(409, "buyer_limit_reached");
    shop.buy("bob", "A").await.refused(409, "all_held");
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn an_unknown_sku_sells_as_soon_as_it_is_created() {
    let shop = Shop::open().await;
    shop.buy("ann", "A").await.refused(422, "unknown_sku");
    shop.replica().add_item("A", 1, json!({})).await;
    shop.buy("ann", "A").await.expect(201);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn an_order_can_be_sold_at_once() {
    let shop = shop_with(5, json!({"price": usd(300)})).await;
    let paid = json!({"confirm": true, "payment_reference": "pi_1"});
    let body = with(cart("ann", &[("A", 2)]), paid);
    let order = shop.place("key", body.clone()).await.expect(201);
    assert_eq!((text(&order["status"]), &order["expires_at"]), ("confirmed", &Value::Null));
    assert_eq!(order["payments"][0]["amount"], usd(600));

    assert_eq!(shop.place("key", body.clone()).await.expect(201), order);
    assert_eq!(shop.pay(&order, "pi_1").await.expect(200), order);
    shop.place("other", body).await.refused(409, "payment_reference_used");
    assert_eq!(shop.counts("A").await, [3, 0, 2]);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_total_needs_every_price_one_currency_and_a_safe_size() {
    let shop = shop_with(9, json!({"price": usd((1 << 53) - 1)})).await;
    shop.add_item("CENT", 9, json!({"price": usd(1)})).await;
    shop.add_item("YEN", 9, json!({"price": {"amount": 1, "currency": "JPY"}})).await;
    shop.add_item("UNPRICED", 9, json!({})).await;

    assert_eq!(hold(&shop, "ann", &[("A", 1)]).await["total"], usd((1 << 53) - 1));
    let partly_priced = hold(&shop, "ann", &[("UNPRICED", 1), ("CENT", 1)]).await;
    assert_eq!(partly_priced["total"], Value::Null);
    assert_eq!(shop.reread(&partly_priced).await, partly_priced);
    for lines in [&[("A", 1), ("CENT", 1)][..], &[("A", 1_000_000)], &[("CENT", 1), ("YEN", 1)]] {
        shop.place("key", cart("ann", lines)).await.invalid("lines");
    }
    shop.assert_audit_is_clean().await;
}

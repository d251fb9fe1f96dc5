//! Requests that look like repeats, and say something new.

use super::*;

#[tokio::test]
async fn a_hold_that_is_cancelled_after_it_expired_cannot_be_paid() {
    let shop = shop_with(2, json!({})).await;
    let (cancelled, paid) =
        (hold(&shop, "ann", &[("A", 1)]).await, hold(&shop, "bob", &[("A", 1)]).await);
    let extended = shop.act(&paid, "extend", json!({"hold_seconds": 700})).await.expect(200);
    shop.database.pass_time(700).await;
    let cursor = shop.list("/v1/events").await.len().to_string();
    for _ in 0..2 {
        let order = shop.cancel(&cancelled).await.expect(200);
        assert_eq!(order["status"], "expired");
        assert_eq!(each(order["history"].as_array().unwrap(), "type"), json!(["cancelled"]));
    }
    assert_eq!(shop.events_after(&cursor).await, json!([]));
    let problem = shop.pay(&cancelled, "late").await.refused(409, "refund_due");
    assert!(includes(&problem, &json!({"reason": "cancelled", "order_status": "expired"})));

    let expired_at = shop.reread(&paid).await["closed_at"].take();
    shop.pay(&paid, "in time").await.expect(200);
    let story = json!([{"type": "extended", "expires_at": extended["expires_at"]}, {"type": "expired", "at": expired_at}]);
    assert!(includes(&shop.reread(&paid).await["history"], &story));
    assert_eq!(shop.counts("A").await, [1, 0, 1]);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_key_that_comes_with_another_reference_is_not_a_repeat() {
    let shop = shop_with(9, json!({})).await;
    let sold = |reference: Value| {
        with(cart("ann", &[("A", 4)]), json!({"confirm": true, "payment_reference": reference}))
    };
    let order = shop.place("paid", sold(json!("A"))).await.expect(201);
    shop.place("unpaid", sold(Value::Null)).await.expect(201);
    shop.pay(&order, "twice").await.refused(409, "refund_due");
    assert!(shop.place("paid", sold(json!("A"))).await.was_replayed());
    for (key, reference) in [
        ("paid", json!("B")),
        ("paid", json!("twice")),
        ("paid", Value::Null),
        ("unpaid", json!("B")),
    ] {
        shop.place(key, sold(reference)).await.refused(422, "idempotency_key_reused");
    }

    let refund = |reference: &str| json!({"restock": true, "lines": [{"sku": "A", "quantity": 1}], "reference": reference});
    shop.refund(&order, "key", refund("re_1")).await.expect(200);
    assert!(shop.refund(&order, "key", refund("re_1")).await.was_replayed());
    shop.refund(&order, "key", refund("re_2")).await.refused(422, "idempotency_key_reused");
}

#[tokio::test]
async fn a_refund_is_not_recorded_twice_under_two_keys() {
    let shop = shop_with(9, json!({})).await;
    let order = purchase(&shop, "ann", &[("A", 6)]).await;
    let refund = async |quantity: Option<i64>, reference: Option<&str>| {
        let lines = quantity.map(|quantity| json!([{"sku": "A", "quantity": quantity}]));
        shop.refund(
            &order,
            &new_key(),
            json!({"restock": true, "lines": lines, "reference": reference}),
        )
        .await
    };
    let first = refund(Some(1), Some("re_1")).await.expect(200)["refunds"][0]["id"].take();
    assert_eq!(
        refund(Some(1), Some("re_1")).await.refused(409, "already_exists")["refund_id"],
        first
    );
    // One refund at the provider may be recorded in unlike parts, and those with no reference differ.
    refund(Some(2), Some("re_1")).await.expect(200);
    refund(Some(1), None).await.expect(200);
    refund(Some(1), None).await.expect(200);

    let last = refund(None, Some("re_2")).await.expect(200)["refunds"][4]["id"].take();
    for quantity in [None, Some(1)] {
        assert_eq!(
            refund(quantity, Some("re_2")).await.refused(409, "already_exists")["refund_id"],
            last
        );
    }
    shop.assert_audit_is_clean().await;
}

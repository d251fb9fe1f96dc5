//! Refunding paid orders.

use futures_util::future::join_all;

use super::*;

fn part(sku: &str, quantity: i64, restock: bool) -> Value {
    json!({"restock": restock, "lines": [{"sku": sku, "quantity": quantity}]})
}

#[tokio::test]
async fn an_order_is_refunded_in_parts_with_and_without_restocking() {
    let shop = shop_with(5, json!({"price": usd(100)})).await;
    shop.add_item("B", 5, json!({"price": usd(30)})).await;
    let order = purchase(&shop, "ann", &[("A", 3), ("B", 2)]).await;

    let broken = with(part("A", 1, false), json!({"reference": "re_1"}));
    let partly = shop.refund(&order, "broken", broken).await.expect(200);
    assert_eq!(partly["status"], "confirmed");
    assert_eq!(each(partly["lines"].as_array().unwrap(), "refunded"), json!([1, 0]));
    assert_eq!(partly["refunds"][0]["reference"], "re_1");
    assert_eq!(shop.counts("A").await, [2, 0, 3]);

    let second_line_too_big =
        json!({"restock": true, "lines": cart("ann", &[("B", 1), ("A", 3)])["lines"]});
    for too_much in [second_line_too_big, part("OTHER", 1, true)] {
        shop.refund(&order, "rest", too_much).await.refused(409, "invalid_transition");
    }
    shop.refund(&order, "rest", json!({})).await.invalid("restock");
    shop.refund(&order, "rest", json!({"restock": true, "lines": []})).await.invalid("lines");
    assert_eq!(shop.reread(&order).await, partly);

    let wholly = shop.refund(&order, "rest", json!({"restock": true})).await.expect(200);
    assert_eq!(wholly["status"], "refunded");
    assert_eq!(each(wholly["refunds"].as_array().unwrap(), "amount"), json!([usd(100), usd(260)]));
    assert_eq!(shop.reread(&order).await, wholly);
    assert_eq!([shop.counts("A").await, shop.counts("B").await], [[4, 0, 1], [5, 0, 0]]);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_refunds_key_is_good_for_that_refund_alone() {
    let shop = shop_with(5, json!({})).await;
    let order = purchase(&shop, "ann", &[("A", 3)]).await;
    let first = shop.refund(&order, "key", part("A", 1, true)).await.expect(200);
    let repeat = shop.refund(&order, "key", part("A", 1, true)).await;
    assert!(repeat.was_replayed());
    assert_eq!(repeat.expect(200), first);
    for other in [part("A", 2, true), part("A", 1, false), json!({"restock": true})] {
        shop.refund(&order, "key", other).await.refused(422, "idempotency_key_reused");
    }
    assert_eq!(shop.counts("A").await, [3, 0, 2]);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn refunds_and_cancels_repeated_at_once_return_stock_once() {
    let shop = shop_with(10, json!({})).await;
    let replicas: [&Client; 2] = [&shop, &shop.replica()];
    purchase(&shop, "bob", &[("A", 4)]).await;
    for order in [purchase(&shop, "ann", &[("A", 3)]).await, hold(&shop, "ann", &[("A", 3)]).await]
    {
        let undo = async |n: usize| match n % 3 {
            0 => replicas[n % 2].cancel(&order).await,
            1 => replicas[n % 2].refund(&order, "same", json!({"restock": true})).await,
            _ => replicas[n % 2].refund(&order, &new_key(), json!({"restock": true})).await,
        };
        let answers = join_all((0..30).map(undo)).await;
        assert_eq!(count_of(&answers, 200) + count_of(&answers, 409), 30);
    }
    assert_eq!(shop.counts("A").await, [6, 0, 4]);
    shop.assert_audit_is_clean().await;
}

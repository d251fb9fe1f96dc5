//! Erasing a buyer.

use super::*;

const BUYER: &str = "private-buyer";

async fn erase(shop: &Client) -> Answer {
    shop.post("/v1/admin/buyers/erase", json!({"buyer": BUYER})).await
}

#[tokio::test]
async fn erasing_leaves_units_and_money_and_no_trace_of_the_buyer() {
    let shop = shop_with(99, json!({"price": usd(100), "per_buyer_limit": 50})).await;
    let others = purchase(&shop, "bob", &[("A", 1)]).await;
    let private = json!({"confirm": true, "metadata": {"email": "private@example.com"}});
    shop.place_all(vec![with(cart(BUYER, &[("A", 1)]), private.clone()); 39]).await;
    let order =
        shop.place("private-key", with(cart(BUYER, &[("A", 2)]), private)).await.expect(201);
    let order = shop.refund(&order, "private-refund", json!({"restock": false})).await.expect(200);

    let traces = "
        SELECT count(*) FILTER (WHERE query_to_xml(
            format('TABLE stockade.%I', tablename), true, true, '')::text LIKE '%private%')
        FROM pg_tables WHERE schemaname = 'stockade'";
    assert_eq!(shop.database.number(traces).await, 3);
    assert_eq!(erase(&shop).await.expect(200), json!({"orders": 40}));
    assert_eq!(shop.database.number(traces).await, 0);

    let erased = shop.reread(&order).await;
    assert_eq!(erased, with(order, json!({"buyer": erased["buyer"], "metadata": null})));
    assert_eq!(shop.reread(&others).await, others);
    assert_eq!(shop.counts("A").await, [57, 0, 42]);
    assert_eq!(erase(&shop).await.expect(200), json!({"orders": 0}));
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn erasing_waits_for_holds_and_refunds_due() {
    let shop = shop_with(5, json!({})).await;
    let order = hold(&shop, BUYER, &[("A", 1)]).await;
    erase(&shop).await.refused(409, "invalid_transition");
    shop.cancel(&order).await.expect(200);
    shop.pay(&order, "pi_1").await.refused(409, "refund_due");
    erase(&shop).await.refused(409, "invalid_transition");
    assert_eq!(shop.reread(&order).await["buyer"], BUYER);

    settle(&shop, &shop.list("/v1/refunds-due").await[0], json!({})).await.expect(200);
    assert_eq!(erase(&shop).await.expect(200), json!({"orders": 1}));
    shop.assert_audit_is_clean().await;
}

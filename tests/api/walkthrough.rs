//! One sale from start to finish, through every route.

use crate::harness::*;

#[tokio::test]
async fn a_sale_runs_from_creation_to_erasure() {
    let shop = Shop::open().await;
    let price = json!({"amount": 500, "currency": "USD"});
    shop.add_sale("drop", json!({"per_buyer_limit": 3, "capacity": 50})).await;
    shop.add_item("SHOE", 5, json!({"sale": "drop", "price": price})).await;
    shop.patch("/v1/admin/items/SHOE", json!({"name": "Runner"})).await.expect(200);
    shop.patch("/v1/admin/sales/drop", json!({"name": "Spring"})).await.expect(200);
    shop.restock("SHOE", "more", json!({"quantity": 5, "reason": "lorry"})).await.expect(200);

    let order = with(cart("ann", &[("SHOE", 2)]), json!({"metadata": {"cart": 7}}));
    let held = shop.place("k", order.clone()).await.expect(201);
    assert_eq!(held["total"]["amount"], 1000);
    assert_eq!(shop.place("k", order).await.expect(201), held);
    shop.place("other", cart("ann", &[("SHOE", 2)])).await.refused(409, "buyer_limit_reached");
    shop.act(&held, "extend", json!({"hold_seconds": 900})).await.expect(200);
    let paid = shop.act(&held, "confirm", json!({"payment_reference": "pi_1"})).await.expect(200);
    shop.act(&held, "confirm", json!({"payment_reference": "pi_2"}))
        .await
        .refused(409, "refund_due");
    let refunds = format!("/v1/orders/{}/refunds", paid["id"].as_str().unwrap());
    let refunded =
        Answer::to(shop.keyed(&refunds, "r", &json!({"restock": true}))).await.expect(200);
    assert_eq!(refunded["status"], "refunded");

    let brief = with(cart("bob", &[("SHOE", 1)]), json!({"hold_seconds": 1}));
    shop.place("k", brief).await.expect(201);
    eventually("expiry", async || (shop.counts("SHOE").await == [10, 0, 0]).then_some(())).await;

    for filter in
        ["buyer=ann", "sku=SHOE&status=refunded", "status=refunded", "payment_reference=pi_1"]
    {
        let found = shop.get(&format!("/v1/orders?{filter}")).await.expect(200);
        assert_eq!(found, json!({"data": [refunded], "next": null}), "{filter}");
    }
    for (list, length) in [
        ("orders", 2),
        ("orders?sale=drop", 2),
        ("orders?sku=SHOE", 2),
        ("items", 1),
        ("sales", 1),
        ("admin/items/SHOE/history", 7),
        ("events", 7),
    ] {
        let page = shop.get(&format!("/v1/{list}")).await.expect(200);
        assert_eq!(page["data"].as_array().unwrap().len(), length, "{list}: {page}");
    }

    let due = shop.get("/v1/refunds-due").await.expect(200);
    let settle = format!("/v1/refunds-due/{}/settle", due["data"][0]["id"].as_str().unwrap());
    shop.post(&settle, json!({})).await.expect(200);
    let erased = shop.post("/v1/admin/buyers/erase", json!({"buyer": "ann"})).await.expect(200);
    assert_eq!(erased["orders"], 1);

    shop.add_sale("trial", json!({"test": true})).await;
    shop.add_item("FAKE", 1, json!({"sale": "trial"})).await;
    shop.buy("ann", "FAKE").await.expect(201);
    shop.delete("/v1/admin/sales/trial").await.expect(204);
    shop.assert_audit_is_clean().await;
}

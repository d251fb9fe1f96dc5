//! Items: their settings and their SKUs.

use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn a_patch_changes_what_it_names_and_null_clears() {
    let shop = Shop::open().await;
    shop.add_sale("drop", json!({})).await;
    let bare = shop.post("/v1/admin/items", json!({"sku": "A"})).await.expect(201);
    let unset = json!({"name": null, "price": null, "per_buyer_limit": null, "sale": null, "starts_at": null, "ends_at": null});
    let counts = json!({"sku": "A", "total": 0, "available": 0, "held": 0, "sold": 0, "short": 0, "counted_at": null});
    assert_eq!(bare, with(unset.clone(), counts));

    let settings = json!({"name": "Runner", "price": usd(5), "per_buyer_limit": 2, "sale": "drop", "starts_at": PAST, "ends_at": "2040-01-01T00:00:00Z"});
    let full = edit_item(&shop, "A", settings.clone()).await.expect(200);
    assert_eq!(full, with(bare.clone(), settings));
    edit_item(&shop, "A", json!({"name": null})).await.expect(200);
    assert_eq!(shop.get("/v1/items/A").await.expect(200), with(full, json!({"name": null})));
    assert_eq!(edit_item(&shop, "A", unset).await.expect(200), bare);

    edit_item(&shop, "A", json!({"sku": "B"})).await.invalid("sku");
    edit_item(&shop, "A", json!({"quantity": 5})).await.invalid("quantity");
    edit_item(&shop, "A", json!({"sale": "unknown"})).await.invalid("sale");
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn an_awkward_sku_works_on_every_route() {
    let shop = Shop::open().await;
    for sku in ["A/B+C #1&50%", "%2F%25", "../x?y=z", "靴 ٤٢", "NULL", "{\"a\",b}\\", "x/history"]
    {
        shop.add_sale(sku, json!({})).await;
        shop.add_item(sku, 1, json!({"sale": sku})).await;
        edit_sale(&shop, sku, json!({"capacity": 9})).await.expect(200);
        assert_eq!(edit_item(&shop, sku, json!({"name": sku})).await.expect(200)["sku"], sku);
        shop.restock(sku, "key", json!({"quantity": 2})).await.expect(200);
        let order = purchase(&shop, sku, &[(sku, 2)]).await;
        let refund = json!({"restock": true, "lines": [{"sku": sku, "quantity": 1}]});
        let order = shop.refund(&order, "key", refund).await.expect(200);
        assert_eq!(shop.counts(sku).await, [2, 0, 1]);

        let name = escape(sku);
        assert_eq!(each(&shop.list(&format!("/v1/items?sku={name}")).await, "sku"), json!([sku]));
        assert_eq!(shop.get(&format!("/v1/sales/{name}")).await.expect(200)["sold"], 1);
        assert_eq!(shop.list(&format!("/v1/admin/items/{name}/history")).await.len(), 5);
        let search = format!("/v1/orders?sku={name}&sale={name}&buyer={name}");
        assert_eq!(shop.list(&search).await, [order]);
        assert_eq!(shop.list("/v1/events").await.last().unwrap()["data"]["lines"][0]["sku"], sku);
    }
    assert_eq!(shop.list("/v1/items?limit=1").await.len(), 7);
    assert_eq!(shop.list("/v1/sales?limit=1").await.len(), 7);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_sku_is_trimmed_normalised_and_then_matched_exactly() {
    let shop = Shop::open().await;
    assert_eq!(shop.add_item(" ABC ", 5, json!({})).await["sku"], "ABC");
    assert_eq!(shop.add_item("Cafe\u{301}", 5, json!({})).await["sku"], "Café");
    shop.add_item("Straße", 5, json!({})).await;
    for twin in ["ABC", "abc", "ABC ", "Café", "CAFE\u{301}", "STRASSE"] {
        shop.post("/v1/admin/items", json!({"sku": twin})).await.refused(409, "already_exists");
    }
    hold(&shop, "ann", &[("ABC ", 1), ("Cafe\u{301}", 1)]).await;
    assert_eq!(shop.counts(" ABC").await, [4, 1, 0]);
    assert_eq!(shop.counts("Cafe\u{301}").await, [4, 1, 0]);
    shop.buy("ann", "abc").await.refused(422, "unknown_sku");
    shop.get("/v1/items/abc").await.refused(404, "not_found");
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn of_simultaneous_creations_one_succeeds() {
    let shop = Shop::open().await;
    let create = |sku| shop.post("/v1/admin/items", json!({"sku": sku, "quantity": 1}));
    let answers = join_all(["ab", "ab", "AB", "Ab", "aB", "AB"].map(create)).await;
    assert_eq!((count_of(&answers, 201), count_of(&answers, 409)), (1, 5));
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn items_are_listed_in_sku_order_and_by_sale() {
    let shop = Shop::open().await;
    shop.add_sale("drop", json!({})).await;
    for (sku, sale) in [("D", Some("drop")), ("B", None), ("A", Some("drop")), ("C", None)] {
        shop.add_item(sku, 1, json!({"sale": sale})).await;
    }
    assert_eq!(each(&shop.list("/v1/items?limit=3").await, "sku"), json!(["A", "B", "C", "D"]));
    assert_eq!(each(&shop.list("/v1/items?sale=drop&limit=1").await, "sku"), json!(["A", "D"]));
    assert_eq!(shop.get("/v1/items?limit=4").await.expect(200)["next"], Value::Null);
    assert_eq!(shop.get("/v1/items?sku=E").await.expect(200), json!({"data": [], "next": null}));
}

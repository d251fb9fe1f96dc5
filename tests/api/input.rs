//! Each limit on input, from both sides.

use super::*;

const TRILLION: i64 = 1_000_000_000_000;

fn nested(depth: usize) -> Value {
    (0..depth).fold(json!(1), |inner, _| json!({"a": inner}))
}

fn line(sku: Value, quantity: Value) -> Value {
    json!({"lines": [{"sku": sku, "quantity": quantity}]})
}

#[tokio::test]
async fn a_bad_order_names_its_field_and_changes_nothing() {
    let shop = shop_with(TRILLION, json!({})).await;
    let quantities = [
        json!(-1),
        json!(0),
        json!(1.5),
        json!(null),
        json!("1"),
        json!(1_000_001),
        json!(u64::MAX),
    ];
    let skus = [json!(" "), json!("x".repeat(129)), json!("a\tb"), json!("a\0"), json!(7)];
    let quantities = quantities.map(|bad| (line(json!("A"), bad), "lines[0].quantity"));
    let skus = skus.map(|bad| (line(bad, json!(1)), "lines[0].sku"));
    let others = [
        (cart("ann", &[("A", 5), ("A", -4)]), "lines[1].quantity"),
        (cart("ann", &[("A", 1_000_000), ("A", 1)]), "lines"),
        (cart("ann", &[]), "lines"),
        (cart("ann", &[("A", 1); 101]), "lines"),
        (json!({"lines": [{"sku": "A"}]}), "lines[0].quantity"),
        (json!({"lines": [{"sku": "A", "quantity": 1, "price": 0}]}), "lines[0].price"),
        (json!({"lines": [["A", 1]]}), "lines[0]"),
        (json!({"buyer": ""}), "buyer"),
        (json!({"buyer": "é".repeat(129)}), "buyer"),
        (json!({"buyer": "a\nb"}), "buyer"),
        (json!({"buyer": 1042}), "buyer"),
        (json!({"hold_seconds": 0}), "hold_seconds"),
        (json!({"hold_seconds": 86_401}), "hold_seconds"),
        (json!({"hold_second": 5}), "hold_second"),
        (json!({"confirm": "yes"}), "confirm"),
        (json!({"payment_reference": "pi_1"}), "payment_reference"),
        (json!({"confirm": true, "payment_reference": "x".repeat(256)}), "payment_reference"),
        (json!({"idempotency_key": "other"}), "idempotency_key"),
        (json!({"metadata": {"a": "x".repeat(4089)}}), "metadata"),
        (json!({"metadata": {"a": ["\\\0"]}}), "metadata"),
        (json!({"metadata": {"\0": 1}}), "metadata"),
        (json!({"metadata": nested(33)}), "metadata"),
        (json!({"metadata": "text"}), "metadata"),
    ];
    for (bad, field) in quantities.into_iter().chain(skus).chain(others) {
        shop.place("key", with(cart("ann", &[("A", 1)]), bad)).await.invalid(field);
    }
    let lines = r#""lines": [{"sku": "A", "quantity": 1}]"#;
    for (fields, field) in [
        (r#""confirm": true"#, "buyer"),
        (r#""buyer": "ann", "hold_seconds": 1e999"#, "hold_seconds"),
        (r#""buyer": "ann", "buyer": "bob""#, "buyer"),
        (r#""buyer": "ann", "metadata": {"a": "\u0000", "a": 1}"#, "metadata"),
    ] {
        post_raw(&shop, "/v1/orders", format!("{{{lines}, {fields}}}")).await.invalid(field);
    }
    for key in ["k".repeat(256), "\"\"".into(), "a\tb".into()] {
        shop.place(&key, cart("ann", &[("A", 1)])).await.invalid("Idempotency-Key");
    }
    assert_eq!(shop.counts("A").await, [TRILLION, 0, 0]);
    assert!(shop.list("/v1/events").await.iter().all(|event| event["type"] == "item.restocked"));
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn an_order_at_each_limit_is_taken_and_kept_whole() {
    let shop = shop_with(TRILLION, json!({})).await;
    for good in [
        line(json!("A"), json!(1_000_000)),
        json!({"buyer": "🎟".repeat(128)}),
        json!({"buyer": "'; DROP TABLE orders; -- \\N {\"}"}),
        json!({"hold_seconds": 86_400}),
        json!({"confirm": true, "payment_reference": "🎟".repeat(255)}),
        json!({"metadata": {"a": "x".repeat(4088)}}),
        json!({"metadata": {"path": "C:\\u0000"}}),
        json!({"metadata": nested(32)}),
    ] {
        let body = with(cart(&new_key(), &[("A", 1)]), good);
        let order = shop.place(&"k".repeat(255), body.clone()).await.expect(201);
        let stored = shop.reread(&order).await;
        assert_eq!((&stored["buyer"], &stored["metadata"]), (&body["buyer"], &body["metadata"]));
    }

    let skus: Vec<_> = (0..100).map(|n| format!("{n:02}{}", "🎟".repeat(126))).collect();
    for sku in &skus {
        shop.add_item(sku, 1, json!({"per_buyer_limit": 1})).await;
    }
    let lines: Vec<_> = skus.iter().map(|sku| (sku.as_str(), 1)).collect();
    let escaped = cart("ann", &lines).to_string().replace('🎟', r"\ud83c\udf9f");
    let order = post_raw(&shop, "/v1/orders", escaped).await.expect(201);
    assert_eq!(each(order["lines"].as_array().unwrap(), "sku"), json!(skus));
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_bad_item_names_its_field_and_is_not_made() {
    let shop = Shop::open().await;
    shop.add_sale("drop", json!({})).await;
    for (bad, field) in [
        (json!({"sku": ""}), "sku"),
        (json!({"sku": ".."}), "sku"),
        (json!({"sku": "x".repeat(129)}), "sku"),
        (json!({"name": "a\0"}), "name"),
        (json!({"name": "x".repeat(501)}), "name"),
        (json!({"quantity": -1}), "quantity"),
        (json!({"quantity": TRILLION + 1}), "quantity"),
        (json!({"per_buyer_limit": 0}), "per_buyer_limit"),
        (json!({"per_buyer_limt": 1}), "per_buyer_limt"),
        (json!({"price": usd(-1)}), "price.amount"),
        (json!({"price": usd(1 << 53)}), "price.amount"),
        (json!({"price": {"amount": 19.99, "currency": "USD"}}), "price.amount"),
        (json!({"price": {"amount": 1, "currency": "ABC"}}), "price.currency"),
        (json!({"price": {"amount": 1}}), "price.currency"),
        (json!({"price": [1, "USD"]}), "price"),
        (json!({"sale": "unknown"}), "sale"),
        (json!({"starts_at": PAST}), "starts_at"),
        (json!({"sale": "drop", "starts_at": PAST, "ends_at": PAST}), "ends_at"),
    ] {
        shop.post("/v1/admin/items", with(json!({"sku": "A"}), bad)).await.invalid(field);
    }
    assert!(shop.list("/v1/items").await.is_empty());
    let most = json!({"name": "é".repeat(500), "price": usd(0), "per_buyer_limit": TRILLION});
    shop.add_item(&"x".repeat(128), TRILLION, most).await;
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_bad_sale_names_its_field_and_changes_nothing() {
    let shop = Shop::open().await;
    shop.add_sale("drop", json!({})).await;
    let settings = async || {
        let sales = shop.list("/v1/sales").await.into_iter();
        sales.map(|sale| with(sale, json!({"server_time": null}))).collect::<Vec<_>>()
    };
    let before = settings().await;
    for (bad, field) in [
        (json!({"id": ""}), "id"),
        (json!({"starts_at": null}), "starts_at"),
        (json!({"starts_at": "2030-01-31T20:00:00"}), "starts_at"),
        (json!({"starts_at": "2030-02-30T20:00:00Z"}), "starts_at"),
        (json!({"starts_at": 1_900_000_000}), "starts_at"),
        (json!({"ends_at": PAST}), "ends_at"),
        (json!({"capacity": -1}), "capacity"),
        (json!({"per_buyer_limit": 0}), "per_buyer_limit"),
        (json!({"hold_seconds": 86_401}), "hold_seconds"),
        (json!({"admission": "lottery"}), "admission"),
        (json!({"admission": true}), "admission"),
        (json!({"admission": {"open": null}}), "admission"),
        (json!({"paused": null}), "paused"),
        (json!({"capcity": 5}), "capcity"),
    ] {
        let new = with(json!({"id": "new", "starts_at": PAST}), bad.clone());
        shop.post("/v1/admin/sales", new).await.invalid(field);
        edit_sale(&shop, "drop", bad).await.invalid(field);
    }
    edit_sale(&shop, "drop", json!({"test": true})).await.invalid("test");
    assert_eq!(settings().await, before);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_bad_query_names_its_parameter() {
    let shop = shop_with(1, json!({})).await;
    for list in ["items", "sales", "orders", "refunds-due", "events", "admin/items/A/history"] {
        let get = async |query| shop.get(&format!("/v1/{list}?{query}")).await;
        get("limit=1000").await.expect(200);
        get("limit=1&after=").await.expect(200);
        for bad in ["limit=0", "limit=1001", "limit=ten", "limit=1&limit=2", "after=%00", "limt=1"]
        {
            get(bad).await.invalid(bad.split_once('=').unwrap().0);
        }
    }
    for (query, parameter) in [
        ("orders?buyer=", "buyer"),
        ("orders?status=paid", "status"),
        ("orders?idempotency_key=k", "idempotency_key"),
        ("orders?created_after=2030-01-01", "created_after"),
        ("events?wait=61", "wait"),
        ("events?after=-1", "after"),
        ("events?after=99", "after"),
    ] {
        shop.get(&format!("/v1/{query}")).await.invalid(parameter);
    }
}

#[tokio::test]
async fn a_bad_import_names_its_field_and_is_read_no_further_than_its_limit() {
    let shop = Shop::open().await;
    let too_many = format!(r#""items": [{}{{"sku": 7}}]"#, r#"{"sku": "A"},"#.repeat(200_001));
    for (fields, field) in [
        (&*too_many, "items"),
        (r#""items": [["A", null, 1, null, null, null, null, null]]"#, "items[0]"),
        (r#""items": [], "counts": {"add": null}"#, "counts"),
    ] {
        post_raw(&shop, "/v1/admin/import", format!("{{{fields}}}")).await.invalid(field);
    }
}

//! Finding orders.

use super::*;

type Finds = fn(usize) -> bool;

#[tokio::test]
async fn every_filter_alone_and_in_pairs_finds_its_orders_newest_first() {
    let shop = shop_with(99, json!({})).await;
    shop.add_sale("drop", json!({})).await;
    for sku in ["B", "C"] {
        shop.add_item(sku, 99, json!({"sale": "drop"})).await;
    }
    let carts: [&[_]; 3] = [&[("A", 1)], &[("B", 1)], &[("C", 1), ("B", 1)]];
    for n in 0..15 {
        let body = cart(["ann", "bob"][n % 2], carts[n % 3]);
        let order = shop.place(&format!("key-{}", n / 2), body).await.expect(201);
        if n % 5 < 2 {
            shop.pay(&order, &format!("pi_{n}")).await.expect(200);
        }
        match n % 5 {
            1 => {
                let refund = json!({"restock": true, "reference": format!("re_{}", n % 2)});
                shop.refund(&order, "key", refund).await.expect(200);
            }
            2 => drop(shop.cancel(&order).await.expect(200)),
            _ => {}
        }
    }
    let all = shop.list("/v1/orders").await;
    assert!(
        all.len() == 15 && all.is_sorted_by(|a, b| time(&a["created_at"]) > time(&b["created_at"]))
    );

    // Each filter, and which of the orders, numbered as they were placed, it should find.
    let created = |n: usize| text(&all[14 - n]["created_at"]);
    let id = |n: usize| text(&all[14 - n]["id"]);
    let filters: [(String, Finds); _] = [
        ("buyer=ann".into(), |n| n % 2 == 0),
        ("buyer=bob&idempotency_key=key-2".into(), |n| n == 5),
        ("sku=A".into(), |n| n % 3 == 0),
        ("sku=B".into(), |n| n % 3 != 0),
        ("sku=UNKNOWN".into(), |_| false),
        ("sale=drop".into(), |n| n % 3 != 0),
        ("status=confirmed".into(), |n| n % 5 == 0),
        ("status=refunded".into(), |n| n % 5 == 1),
        ("status=cancelled".into(), |n| n % 5 == 2),
        ("status=held".into(), |n| n % 5 > 2),
        ("payment_reference=pi_10".into(), |n| n == 10),
        ("search=ann".into(), |n| n % 2 == 0),
        ("search=pi_10".into(), |n| n == 10),
        ("search=re_1".into(), |n| n == 1 || n == 11),
        (format!("search={}", id(7)), |n| n == 7),
        (format!("search={}-{}", &id(8)[..14], id(8)[24..].trim_start_matches('0')), |n| n == 8),
        (format!("search={}-0", &id(8)[..14]), |_| false),
        (format!("created_after={}", created(4)), |n| n > 4),
        (format!("created_before={}", created(11)), |n| n < 11),
    ];
    let name = |filter: &str| filter.split_once('=').unwrap().0.to_owned();
    for (place, (first, in_first)) in filters.iter().enumerate() {
        let others = filters[place..].iter().filter(|(other, _)| name(other) != name(first));
        for (second, in_second) in others.chain([&("test=false".into(), (|_| true) as _)]) {
            let expected = (0..15).rev().filter(|&n| in_first(n) && in_second(n));
            let expected: Vec<_> = expected.map(|n| all[14 - n].clone()).collect();
            let found = shop.list(&format!("/v1/orders?{first}&{second}&limit=2")).await;
            assert_eq!(found, expected, "{first}&{second}");
        }
    }
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn pages_split_a_batch_without_gaps_or_repeats_while_orders_arrive() {
    let shop = Shop::open().await;
    shop.add_sale("drop", json!({})).await;
    for sku in ["A", "B"] {
        shop.add_item(sku, 999, json!({"sale": "drop"})).await;
    }
    shop.place_all(vec![cart("ann", &[("A", 1), ("B", 1)]); 250]).await;
    let first = shop.get("/v1/orders").await.expect(200);
    assert_eq!(first["data"].as_array().unwrap().len(), 100);
    let all = shop.list("/v1/orders?limit=1000").await;
    assert_eq!(all.len(), 250);
    for filter in ["buyer=ann", "sku=B", "sale=drop", "status=held", "sale=drop&status=held"] {
        assert_eq!(shop.list(&format!("/v1/orders?{filter}&limit=33")).await, all, "{filter}");
    }

    hold(&shop, "bob", &[("A", 1)]).await;
    let second = shop.get(&format!("/v1/orders?after={}", text(&first["next"]))).await.expect(200);
    assert_eq!(second["data"], json!(all[100..200]));
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_buyer_with_many_pages_gets_them_all_whether_close_together_or_far_apart() {
    let shop = shop_with(9999, json!({})).await;
    for others in [0, 3, 450, 0, 250, 1] {
        shop.place_all(vec![cart("bob", &[("A", 1)]); others]).await;
        let placed = shop.place_all(vec![cart("box-office", &[("A", 1)]); 7]).await;
        shop.cancel(&placed[3]["order"]).await.expect(200);
    }
    let mut theirs = shop.list("/v1/orders?limit=1000").await;
    theirs.retain(|order| order["buyer"] == "box-office");
    assert_eq!(theirs.len(), 42);
    for limit in [1, 2, 3, 7] {
        let path = format!("/v1/orders?buyer=box-office&limit={limit}");
        assert_eq!(shop.list(&path).await, theirs, "{path}");
        let cancelled = theirs.iter().filter(|order| order["status"] == "cancelled");
        let cancelled: Vec<_> = cancelled.cloned().collect();
        assert_eq!(shop.list(&format!("{path}&status=cancelled")).await, cancelled, "{path}");
    }
}

#[tokio::test]
async fn filters_that_each_match_much_find_the_few_orders_that_match_them_all() {
    let shop = Shop::open().await;
    for sale in ["spring", "summer"] {
        shop.add_sale(sale, json!({})).await;
    }
    for sku in ["A", "B"] {
        shop.add_item(sku, 999, json!({"sale": "spring"})).await;
    }
    // The items share batches. Each is cancelled in some, and A moves between the sales.
    for round in 0..12 {
        let sale = ["spring", "summer"][round / 3 % 2];
        shop.patch("/v1/admin/items/A", json!({"sale": sale})).await.expect(200);
        let placed = shop.place_all(["A", "B", "B"].map(|sku| cart("ann", &[(sku, 1)]))).await;
        if let Some(result) = placed.get(round % 4) {
            shop.cancel(&result["order"]).await.expect(200);
        }
    }
    let all = shop.list("/v1/orders").await;
    for sku in ["A", "B", ""] {
        for sale in ["spring", "summer", ""] {
            for status in ["held", "cancelled", "confirmed", ""] {
                let has = |value: &Value, wanted: &str| wanted.is_empty() || value == wanted;
                let matches = |order: &&Value| {
                    has(&order["lines"][0]["sku"], sku)
                        && has(&order["sale"], sale)
                        && has(&order["status"], status)
                };
                let query = format!("sku={sku}&sale={sale}&status={status}&limit=3");
                let given: Vec<_> = query.split('&').filter(|pair| !pair.ends_with('=')).collect();
                let path = format!("/v1/orders?{}", given.join("&"));
                let expected: Vec<_> = all.iter().filter(matches).cloned().collect();
                assert_eq!(shop.list(&path).await, expected, "{path}");
            }
        }
    }
}

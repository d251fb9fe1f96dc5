//! What the server gives the page: its files and the overview.

use reqwest::Method;

use crate::harness::*;

#[tokio::test]
async fn the_files_need_no_token_carry_a_strict_policy_and_revalidate() {
    let shop = Shop::open().await;
    let anyone = shop.with_token("");
    for (path, media_type) in [
        ("/admin", "text/html"),
        ("/admin/", "text/html"),
        ("/admin/lib/api.js", "javascript"),
        ("/admin/currencies.json", "application/json"),
    ] {
        let file = anyone.get(path).await;
        assert!(file.header("content-type").unwrap().contains(media_type), "{path}");
        assert_eq!((file.status, file.header("cache-control")), (200, Some("no-cache")));
        let policy = file.header("content-security-policy").unwrap();
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
        for (tag, status) in [(file.header("etag").unwrap(), 304), ("\"older\"", 200)] {
            let again = anyone.request(Method::GET, path).header("If-None-Match", tag);
            assert_eq!(Answer::to(again).await.status, status);
        }
    }
    anyone.get("/admin/missing.js").await.refused(404, "not_found");
    anyone.get("/admin/..%2Fdashboard.rs").await.refused(404, "not_found");
}

#[tokio::test]
async fn the_overview_has_the_same_totals_on_every_replica() {
    let shop = Shop::open().await;
    let other = shop.replica();
    shop.add_sale("over", json!({"ends_at": "2020-01-02T00:00:00Z"})).await;
    shop.add_sale("coming", json!({"starts_at": "2099-01-01T00:00:00Z"})).await;
    shop.add_sale("drop", json!({"capacity": 6, "name": "Spring ΟΔΟΣ"})).await;
    shop.add_sale("rehearsal", json!({"test": true})).await;
    shop.add_item("CAP", 10, json!({"sale": "drop"})).await;
    shop.add_item("ÉCHARPE_1", 20, json!({"name": "Wool scarf, Ölkanne, Straße, ЧАЙНИК"})).await;
    shop.add_item("DUMMY", 500, json!({"sale": "rehearsal"})).await;
    shop.buy("c-1", "CAP").await.expect(201);
    other
        .place("key", with(cart("c-2", &[("CAP", 2)]), json!({"confirm": true})))
        .await
        .expect(201);

    let bare = shop.get("/v1/admin/overview").await.expect(200);
    assert_eq!(bare["alerts"], json!({"refunds_due": 0, "failed_webhooks": 0}));
    assert!(["totals", "sales", "items"].iter().all(|part| bare[part].is_null()), "{bare}");
    let summary = "/v1/admin/overview?totals=true&sale_limit=2";
    let here = shop.get(summary).await.expect(200);
    let there = other.with_token(VIEWER).get(summary).await.expect(200);
    let totals =
        json!({"items": 2, "available": 27, "on_offer": 23, "held": 1, "sold": 2, "short": 0});
    assert_eq!([&here["totals"], &there["totals"]], [&totals; 2]);
    assert_eq!([&here["can_edit"], &there["can_edit"]], [true, false]);
    assert_eq!(here["sales"], there["sales"]);
    assert_eq!(here["sales"]["data"].as_array().unwrap().len(), 2);
    assert_eq!(here["sales"]["count"], 4);
    assert_eq!(here["sales"]["data"][0]["available"], 3, "the capacity leaves three");
    assert_ne!(here["replica"]["id"], there["replica"]["id"]);
    assert_eq!(here["replica"]["orders"]["ok"], 1);
    shop.with_token(SHOP).get("/v1/admin/overview").await.refused(403, "forbidden");

    for (query, list, key, found) in [
        ("", "sales", "id", &["drop", "rehearsal", "coming", "over"][..]),
        ("sale_search=SPRING", "sales", "id", &["drop"]),
        ("", "items", "sku", &["CAP", "ÉCHARPE_1"]),
        ("search=écha", "items", "sku", &["ÉCHARPE_1"]),
        ("search=WOOL", "items", "sku", &["ÉCHARPE_1"]),
        ("search=ölkanne", "items", "sku", &["ÉCHARPE_1"]),
        ("search=ÖLKANNE, STRAẞE, чайник", "items", "sku", &["ÉCHARPE_1"]),
        ("search=olkanne", "items", "sku", &[]),
        ("sale_search=οδος", "sales", "id", &["drop"]),
        ("sku=DUMMY", "items", "sku", &["DUMMY"]),
        ("search=_", "items", "sku", &["ÉCHARPE_1"]),
        ("search=%25", "items", "sku", &[]),
        ("after=CAP", "items", "sku", &["ÉCHARPE_1"]),
        ("sale=rehearsal", "items", "sku", &["DUMMY"]),
    ] {
        let path = format!("/v1/admin/overview?limit=9&sale_limit=9&{query}");
        let overview = shop.get(&path).await.expect(200);
        let listed: Vec<_> =
            overview[list]["data"].as_array().unwrap().iter().map(|each| &each[key]).collect();
        assert_eq!(listed, found, "{query}");
    }
}

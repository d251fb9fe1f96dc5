//! CSV files, as the server sends them.

use reqwest::Method;

use super::*;

#[tokio::test]
async fn an_export_is_named_for_what_it_holds_and_never_for_a_buyer() {
    let shop = Shop::open().await;
    for (query, start) in [
        ("items", "items-2"),
        ("items?sale=spring", "items-spring-2"),
        ("orders?buyer=mara&status=held", "orders-search-held-2"),
        ("orders?created_after=2030-03-01T10:00:00Z", "orders-from-2030-03-01-2"),
        ("orders?sku=..%2F%22a%3B%20%E9%9D%B4", "orders-a-_-2"),
    ] {
        let answer = shop.with_token(VIEWER).get(&format!("/v1/exports/{query}")).await;
        let disposition = answer.header("content-disposition").expect(&answer.text);
        assert!(
            disposition.starts_with(&format!("attachment; filename=\"{start}")),
            "{disposition}"
        );
        assert!(disposition.contains("Z.csv\"; filename*=UTF-8''"), "{disposition}");
    }
    shop.get("/v1/exports/orders?stauts=held").await.invalid("stauts");
}

#[tokio::test]
async fn an_export_that_fails_part_way_does_not_end_like_a_whole_file() {
    let shop = Shop::open().await;
    let items: Vec<_> = (0..600).map(|number| json!({"sku": format!("A-{number:03}")})).collect();
    let import = shop.request(Method::POST, "/v1/admin/import").header("idempotency-key", "k");
    Answer::to(import.json(&json!({"items": items}))).await.expect(200);
    assert_eq!(shop.get("/v1/exports/items").await.text.lines().count(), 1 + 600);

    // A row on the second page that the server cannot read.
    let damage = "UPDATE stockade.items SET ends_at = 'infinity' WHERE sku = 'A-599'";
    shop.database.execute(damage).await;
    let whole = async {
        shop.request(Method::GET, "/v1/exports/items")
            .send()
            .await?
            .error_for_status()?
            .text()
            .await
    };
    let error = whole.await.unwrap_err();
    assert!(!error.is_status(), "it failed before its first page: {error}");
    shop.get("/v1/exports/items?after=A-500").await.refused(500, "internal_error");
}

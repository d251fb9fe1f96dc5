//! Times that would leave something never open, and ending a sale.

use super::*;

#[tokio::test]
async fn an_item_must_have_a_moment_within_its_sales_times() {
    let shop = Shop::open().await;
    shop.add_sale("drop", json!({"starts_at": from_now(1000), "ends_at": from_now(2000)})).await;
    shop.add_item(
        "A",
        1,
        json!({"sale": "drop", "starts_at": from_now(1500), "ends_at": from_now(1600)}),
    )
    .await;
    for (field, times) in [
        ("starts_at", json!({"starts_at": from_now(2001), "ends_at": null})),
        ("ends_at", json!({"starts_at": null, "ends_at": from_now(900)})),
    ] {
        let item = with(json!({"sku": "B", "sale": "drop"}), times.clone());
        shop.post("/v1/admin/items", item.clone()).await.invalid(field);
        edit_item(&shop, "A", times).await.invalid(field);
        let report =
            Answer::to(shop.keyed("/v1/admin/import", field, &json!({"items": [item]}))).await;
        assert_eq!(report.expect(200)["problems"][0]["problem"]["field"], field);
    }
    edit_sale(&shop, "drop", json!({"starts_at": from_now(1700)})).await.invalid("starts_at");
    edit_sale(&shop, "drop", json!({"ends_at": from_now(1400)})).await.invalid("ends_at");
    edit_sale(&shop, "drop", json!({"ends_at": from_now(1550)})).await.expect(200);
}

#[tokio::test]
async fn a_sale_can_be_ended_before_it_starts_and_is_not_resumed_after_its_end() {
    let shop = Shop::open().await;
    let sale = shop.add_sale("drop", json!({"starts_at": from_now(1000)})).await;
    shop.add_item("A", 1, json!({"sale": "drop", "starts_at": from_now(1500)})).await;
    edit_sale(&shop, "drop", json!({"ends_at": from_now(500)})).await.invalid("ends_at");
    let ended = edit_sale(&shop, "drop", json!({"ends_at": sale["server_time"]})).await.expect(200);
    assert_eq!(ended["state"], "ended");
    shop.buy("ann", "A").await.refused(409, "sale_ended");

    edit_sale(&shop, "drop", json!({"paused": false})).await.refused(409, "sale_ended");
    edit_sale(&shop, "drop", json!({"paused": false, "name": "Called off"})).await.expect(200);
    edit_sale(&shop, "drop", json!({"paused": true})).await.expect(200);
    edit_sale(&shop, "drop", json!({"paused": false, "name": "Back"}))
        .await
        .refused(409, "sale_ended");
    let revived =
        edit_sale(&shop, "drop", json!({"paused": false, "ends_at": null})).await.expect(200);
    assert_eq!(revived["state"], "scheduled");
}

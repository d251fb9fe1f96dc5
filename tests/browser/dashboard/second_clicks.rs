//! Clicks that land on something other than what was aimed at, while orders arrive.

use thirtyfour::Key;

use super::{
    day::shop_with_failing_webhooks,
    gateway::Gateway,
    page::{Page, while_orders_arrive},
};
use crate::harness::*;

#[tokio::test]
async fn a_second_click_or_a_step_back_never_changes_something_else() {
    let shop = shop_with_failing_webhooks().await;
    shop.add_sale("drop", json!({})).await;
    shop.add_item("CAP", 10, json!({})).await;
    let order = shop.buy("c-1", "CAP").await.expect(201);
    let gateway = Gateway::before(&shop.url);
    let page = Page::signed_in(&gateway.url, ADMIN).await;
    while_orders_arrive(&shop, async {
        pausing(&page, &shop, &gateway).await;
        sending_again(&page, &shop).await;
        leaving(&page, &shop, &order).await;
    })
    .await;

    page.visit("orders?find=c-1", "Orders").await;
    page.sees_rows(1).await;
    let _stalled = gateway.stall().await;
    page.press("Sign out").await;
    let left =
        "return [location.hash, document.body.textContent.includes('c-1'), sessionStorage.length]";
    assert_eq!(page.run(left).await, json!(["", false, 0]));
    page.assert_no_faults().await;
}

async fn pausing(page: &Page, shop: &Shop, gateway: &Gateway) {
    let state = async || shop.get("/v1/sales/drop").await.expect(200)["state"].clone();
    page.visit("sales/drop", "drop").await;
    for gap in [150, 600, 900] {
        page.click_twice("[data-key=Pause]", gap).await;
        page.sees(".heading .badge", "Paused").await;
        assert_eq!(state().await, "paused", "{gap} ms apart");
        page.keys(Key::Escape).await;
        page.press("Resume").await;
        page.submit("Sale resumed").await;
    }

    page.element("[data-key=Pause]").await;
    let stalled = gateway.stall().await;
    shop.patch("/v1/admin/sales/drop", json!({"paused": true})).await.expect(200);
    page.press("Pause").await;
    page.element("[data-key=Pause][aria-busy]").await;
    drop(stalled);
    page.sees("#toast", "Sale paused").await;
    assert_eq!(state().await, "paused");
}

async fn sending_again(page: &Page, shop: &Shop) {
    let first_two = async || {
        let failed = shop.get("/v1/admin/webhooks/failed?limit=2").await.expect(200);
        let dead = |letter: &Value| letter["retry_at"].is_null();
        let letters: [Value; 2] = serde_json::from_value(failed["data"].clone()).ok()?;
        letters.iter().all(dead).then_some(letters)
    };
    let [first, second] = eventually("two dead letters", &first_two).await;
    page.visit("webhooks", "Failed webhooks").await;
    page.click_twice(&format!("tr[data-key='{}'] button", first["id"]), 150).await;
    let tried_again =
        async || first_two().await.filter(|[now, _]| now["id"] == first["id"] && *now != first);
    assert_eq!(eventually("the first is tried again", tried_again).await[1], second);
}

async fn leaving(page: &Page, shop: &Shop, order: &Value) {
    page.open_order(order).await;
    page.element("[data-key='Extend hold']").await.focus().await.unwrap();
    page.keys(Key::Enter + Key::Enter).await;
    page.sees("dialog form:not([aria-busy])", "Extend hold").await;
    page.press("Close").await;

    page.click_twice("[data-key='Cancel hold']", 150).await;
    page.sees("dialog .subject", "of c-1").await;
    page.back().await.unwrap();
    page.until("return document.querySelector('dialog')", Value::Null).await;
    assert_eq!(shop.reread(order).await, *order);
}

//! Changes whose request or answer a proxy loses, while orders arrive.

use super::{
    gateway::{Gateway, Loss},
    page::{Page, while_orders_arrive},
};
use crate::harness::*;

/// How often the page sends a change before it asks what to do.
const EVERY_ATTEMPT: usize = 3;

#[tokio::test]
async fn after_a_lost_answer_a_form_finds_out_what_happened_and_does_nothing_twice() {
    let shop = Shop::open().await;
    shop.add_item("CAP", 10, json!({"price": {"amount": 1000, "currency": "USD"}})).await;
    let gateway = Gateway::before(&shop.url);
    let page = Page::signed_in(&gateway.url, ADMIN).await;
    while_orders_arrive(&shop, async {
        restocks(&page, &shop, &gateway).await;
        settings(&page, &shop, &gateway).await;
        refunds(&page, &shop, &gateway).await;
    })
    .await;
    page.assert_no_faults().await;
}

async fn restocks(page: &Page, shop: &Shop, gateway: &Gateway) {
    let restock = async |loss, times| {
        page.press("Restock").await;
        page.fill_form(&[("quantity", "5")]).await;
        gateway.lose(loss, times);
    };
    page.visit("items/CAP", "CAP").await;
    restock(Loss::HalfTheAnswer, 1).await;
    page.submit("It had been done, and was not done twice").await;
    restock(Loss::Request, 1).await;
    page.submit("so it was sent again").await;
    assert_eq!(shop.counts("CAP").await, [20, 0, 0]);

    // The tab remembers a change that never got an answer, and settles it before another.
    restock(Loss::Answer, EVERY_ATTEMPT).await;
    page.submit_in_vain("may or may not").await;
    page.refresh().await.unwrap();
    page.sees("#unanswered", "“Restock” got no answer").await;
    page.press("Restock").await;
    page.sees("dialog", "Restock: CAP").await;
    page.submit("it had gone through").await;
    page.until("return document.querySelector('#unanswered').innerText", json!("")).await;
    restock(Loss::Answer, 0).await;
    page.submit("30 available").await;
}

async fn settings(page: &Page, shop: &Shop, gateway: &Gateway) {
    let price = async || shop.get("/v1/items/CAP").await.expect(200)["price"]["amount"].clone();
    page.press("Edit").await;
    page.fill_form(&[("price", "1.00")]).await;
    gateway.lose(Loss::Answer, 1);
    page.submit("Item saved").await;
    assert_eq!(price().await, 100);

    // A price that is typed is sent, even if it is the one that the form was opened with.
    page.press("Edit").await;
    page.fill_form(&[("price", "1.00")]).await;
    let colleagues = json!({"price": {"amount": 5, "currency": "USD"}});
    shop.patch("/v1/admin/items/CAP", colleagues).await.expect(200);
    page.submit("Item saved").await;
    assert_eq!(price().await, 100);

    page.visit("items", "Items").await;
    page.press("New item").await;
    page.fill_form(&[("sku", "TEE"), ("quantity", "4")]).await;
    gateway.lose(Loss::Answer, 1);
    page.submit("An item TEE exists").await;
    assert_eq!(shop.counts("TEE").await, [4, 0, 0]);
}

async fn refunds(page: &Page, shop: &Shop, gateway: &Gateway) {
    let order = with(cart("c-1", &[("CAP", 3)]), json!({"confirm": true}));
    let order = shop.place("key", order).await.expect(201);
    let refunds = async || shop.reread(&order).await["refunds"].as_array().unwrap().len();
    page.open_order(&order).await;
    page.press("Refund").await;
    page.fill_form(&[("line0", "1")]).await;
    gateway.lose(Loss::Answer, EVERY_ATTEMPT);
    page.submit_in_vain("may or may not").await;
    assert!(!page.element("dialog [name=restock]").await.is_enabled().await.unwrap());
    page.click_twice("dialog [type=submit]", 150).await;
    page.sees("body:not(:has(dialog)) #toast", "was not done twice").await;
    assert_eq!(refunds().await, 1);

    page.press("Refund").await;
    page.fill_form(&[("line0", "1")]).await;
    page.submit("Refund recorded").await;
    assert_eq!(refunds().await, 2);

    // Our own lost answer is not taken for a colleague's settlement.
    shop.pay(&order, "paid-again").await.refused(409, "refund_due");
    page.visit("refunds", "Refunds due").await;
    page.press("Mark paid back").await;
    page.fill_form(&[("reference", "re_1")]).await;
    gateway.lose(Loss::Answer, 1);
    page.submit("Marked as paid back").await;
}

//! What the page says of stock, orders and lists is what the server has.

use thirtyfour::Key;

use super::page::{Page, while_orders_arrive};
use crate::harness::*;

#[tokio::test]
async fn stock_is_shown_in_its_true_state_and_counted_while_it_sells() {
    let shop = Shop::open().await;
    let past = "2020-01-02T00:00:00Z";
    for (id, sale, item) in [
        ("paused", json!({"paused": true}), json!({})),
        ("over", json!({"ends_at": past}), json!({})),
        ("closed", json!({}), json!({"ends_at": past})),
        ("full", json!({"capacity": 1}), json!({})),
        ("coming", json!({"starts_at": "2099-01-01T00:00:00Z"}), json!({})),
    ] {
        shop.add_sale(id, sale).await;
        shop.add_item(id, 10, with(json!({"sale": id}), item)).await;
    }
    for n in 0..5 {
        shop.add_sale(&format!("empty-{n}"), json!({})).await;
    }
    shop.buy("c-1", "full").await.expect(201);
    shop.add_item("CAP", 100, json!({})).await;

    let page = Page::signed_in(&shop.url, ADMIN).await;
    page.sees("[data-key=Available]", "149\n100 on sale now").await;
    page.sees("main", "More sales are running or coming").await;
    page.visit("items", "Items").await;
    let badges =
        "return [...document.querySelectorAll('tbody .badges')].map((each) => each.innerText)";
    page.until(badges, json!(["", "Ended", "Scheduled", "At capacity", "Ended", "Paused"])).await;
    page.visit("items/paused", "paused").await;
    page.sees("[data-key=Available]", "none on sale now").await;

    page.visit("sales/coming", "coming").await;
    page.press("Edit").await;
    page.fill_form(&[("ends_at", "2098-01-01T00:00")]).await;
    page.submit_in_vain("Ends: must be after “Starts”, Jan 1, 2099, 8:00:00").await;
    page.fill_form(&[("ends_at", "20999-01-01T00:00")]).await;
    page.submit_in_vain("Ends: needs a year from 1970").await;
    page.press("Close").await;
    page.press("End").await;
    page.submit("Sale ended").await;
    page.sees(".heading .badge", "Ended").await;

    shop.patch("/v1/admin/sales/paused", json!({"ends_at": past})).await.expect(200);
    page.visit("sales/paused", "paused").await;
    page.press("Resume").await;
    page.submit_in_vain("ended").await;

    while_orders_arrive(&shop, stocktake(&page, &shop)).await;
    page.assert_no_faults().await;
}

async fn stocktake(page: &Page, shop: &Shop) {
    let change = async |mode, units| {
        page.press("Restock").await;
        page.fill_form(&[("quantity", units), ("mode", mode)]).await;
    };
    page.visit("items/CAP", "CAP").await;
    change("set", "98").await;
    shop.place_all(vec![with(cart("c-2", &[("CAP", 1)]), json!({"confirm": true})); 10]).await;
    page.click_twice("dialog [type=submit]", 150).await;
    page.sees_stock(["88", "0", "10"]).await;
    page.sees("tbody tr", "Stocktake\n98 unsold on").await;

    change("withdraw", "8").await;
    page.submit("Withdrawn. It has 80 available").await;
    page.sees("tbody tr", "Withdrawn").await;

    shop.place("key", cart("c-3", &[("CAP", 5)])).await.expect(201);
    change("set", "3").await;
    page.submit("0 available and 5 held, and is 2 short").await;
    page.sees("[data-key=Short] strong", "2").await;
    page.visit("", "Overview").await;
    page.sees("[data-key=Short] strong", "2").await;
    page.sees("tr[data-key=CAP]", "2 short").await;
}

#[tokio::test]
async fn an_order_is_found_by_what_the_page_shows_and_tells_its_whole_story() {
    let shop = Shop::open().await;
    shop.add_item("CAP", 100, json!({})).await;
    let order = shop.buy("c-1", "CAP").await.expect(201);
    let page = Page::open(&shop.url).await;
    page.sign_in("токен").await;
    page.sees("#sign-in-error", "not known").await;
    page.sign_in(ADMIN).await;

    page.open_order(&order).await;
    page.press("Extend hold").await;
    page.fill_form(&[("hold_seconds", "999999")]).await;
    page.submit("less than you asked").await;
    shop.database.pass_time(1_000_000).await;
    shop.pay(&order, "late-1").await.refused(409, "refund_due");
    shop.pay(&order, "late-2").await.refused(409, "refund_due");
    let others = shop.place_all(vec![cart("c-2", &[("CAP", 1)]); 49]).await;
    for (n, other) in others.iter().enumerate() {
        shop.cancel(&other["order"]).await.expect(200);
        shop.pay(&other["order"], &format!("pay-{n}")).await.refused(409, "refund_due");
    }

    settling(&page, &shop).await;
    page.open_order(&order).await;
    let steps =
        "return [...document.querySelectorAll('.timeline strong')].map((step) => step.innerText)";
    let due = "Payment due for refund";
    page.until(steps, json!(["Placed", "Extended", "Expired", due, due, "Paid back"])).await;
    page.sees(".timeline li:last-child", "Payment late-1").await;
    searching(&page).await;

    shop.database
        .execute("UPDATE stockade.payments SET refund_reason = NULL WHERE reference = 'late-2'")
        .await;
    page.visit("audit", "Audit").await;
    page.press("Run audit").await;
    page.sees("tbody", "was never sold").await;
    page.press("late-2").await;
    page.sees("[data-label=Buyer]", "c-1").await;
    page.assert_no_faults().await;
}

/// Of 51 refunds due.
async fn settling(page: &Page, shop: &Shop) {
    page.visit("refunds", "Refunds due").await;
    page.press("Next page").await;
    page.sees_rows(1).await;
    page.press("Mark paid back").await;
    page.submit("Marked as paid back").await;
    page.sees_rows(50).await;

    let first = &shop.get("/v1/refunds-due").await.expect(200)["data"][0];
    page.press("Mark paid back").await;
    page.fill_form(&[("reference", "re_mine")]).await;
    let settle = format!("/v1/refunds-due/{}/settle", first["id"].as_str().unwrap());
    shop.post(&settle, json!({"reference": "re_theirs"})).await.expect(200);
    page.submit_in_vain("with the reference re_theirs").await;
}

/// Among 49 cancelled orders of one batch, and one that has expired.
async fn searching(page: &Page) {
    page.visit("orders", "Orders").await;
    page.sees_rows(50).await;
    let short_id = page.element("tbody tr:nth-child(7) a").await.text().await.unwrap();
    page.fill("[name=find]", &short_id).await;
    page.sees_rows(1).await;
    page.sees("tbody a", &short_id).await;
    page.fill("[name=status]", "held").await;
    page.sees("main", "No order matches").await;
    page.visit("orders?find=re_theirs", "Orders").await;
    page.sees("[data-label=Buyer]", "c-1").await;

    page.visit("orders", "Orders").await;
    let day = page.element("[name=from]").await;
    day.send_keys("01").await.unwrap();
    page.sees("main", "Placed after: is incomplete").await;
    page.keys("012099" + Key::Tab).await;
    page.sees("main", "No order matches").await;
    let filter = "return import('/admin/lib/search.js')
        .then(({ orderFilter }) => orderFilter({ from: '2099-01-01' }).created_after)";
    assert_eq!(page.run(filter).await, "2098-12-31T16:00:00.000Z");
}

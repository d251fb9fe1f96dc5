//! The dashboard on a phone, and without a mouse.

use thirtyfour::Key;

use super::{day::shop_with_failing_webhooks, page::Page};
use crate::harness::*;

#[tokio::test]
async fn every_view_fits_a_phone_and_a_small_laptop() {
    let shop = shop_with_failing_webhooks().await;
    let long = "W".repeat(128);
    shop.add_sale(&long, json!({"name": long, "ends_at": "2099-01-01T00:00:00Z"})).await;
    let price = json!({"amount": 123_456_789, "currency": "USD"});
    shop.add_item(&long, 1_000_000_000, json!({"name": long, "sale": long, "price": price})).await;
    let order = with(cart(&long, &[(&long, 1)]), json!({"metadata": {"note": long}}));
    let order = shop.place("key", order).await.expect(201);
    shop.act(&order, "cancel", json!({})).await.expect(200);
    shop.act(&order, "confirm", json!({"payment_reference": long}))
        .await
        .refused(409, "refund_due");

    let page = Page::signed_in(&shop.url, ADMIN).await;
    page.element("nav [href='#/webhooks'] .count").await;
    let views = [
        (String::new(), "Overview"),
        ("sales".into(), "Sales"),
        ("items".into(), "Items"),
        ("orders".into(), "Orders"),
        (format!("orders/{}", order["id"].as_str().unwrap()), "Order"),
        ("refunds".into(), "Refunds due"),
        ("webhooks".into(), "Failed webhooks"),
        ("audit".into(), "Audit"),
        (format!("items/{long}"), &long),
        (format!("sales/{long}"), &long),
    ];
    for width in [1180, 820, 360] {
        page.resize(width, 740).await;
        for (address, heading) in &views {
            page.visit(address, heading).await;
            let needed = page.run("return document.documentElement.scrollWidth").await;
            assert!(
                needed.as_u64().unwrap() <= width.into(),
                "{address:.9} needs {needed} of {width}"
            );
        }
    }
    page.visit("refunds", "Refunds due").await;
    let clear = "const id = document.querySelector('[data-label=Order] a').getBoundingClientRect();
        return id.right <= document.querySelector('[data-label=Amount]').getBoundingClientRect().left";
    assert_eq!(page.run(clear).await, true, "the order's id leaves the amount readable");
    page.visit("", "Overview").await;
    let pause = "return document.querySelector('[data-key=Pause]').getBoundingClientRect().bottom < innerHeight";
    assert_eq!(page.run(pause).await, true, "Pause is on the first screen");

    page.visit(&format!("sales/{long}"), &long).await;
    page.press("Edit").await;
    page.fill_form(&[("name", "From a phone")]).await;
    let fits = "const dialog = document.querySelector('dialog'); return dialog.scrollWidth <= dialog.clientWidth";
    assert_eq!(page.run(fits).await, true);
    page.submit("Sale saved").await;
    page.press("Pause").await;
    page.sees(".heading .badge", "Paused").await;
}

async fn focused(page: &Page) -> Value {
    page.run("return document.activeElement.name || document.activeElement.textContent").await
}

async fn tab_to(page: &Page, label: &str) {
    for _ in 0..40 {
        page.keys(Key::Tab).await;
        if focused(page).await == label {
            return;
        }
    }
    panic!("Tab never reaches {label}");
}

#[tokio::test]
async fn the_keyboard_is_enough_and_polling_leaves_focus_and_typing_alone() {
    let shop = Shop::open().await;
    shop.add_item("CAP", 100, json!({})).await;
    shop.add_item("TEE", 100, json!({})).await;
    let page = Page::open(&shop.url).await;
    page.keys(ADMIN + Key::Enter).await;
    page.sees("main h1", "Overview").await;

    // An order moves the focused row to the top of the busiest items.
    tab_to(&page, "TEE").await;
    shop.buy("c-1", "TEE").await.expect(201);
    page.sees("tbody tr", "TEE").await;
    assert_eq!(focused(&page).await, "TEE");

    tab_to(&page, "Items").await;
    page.keys(Key::Enter).await;
    page.sees("main h1", "Items").await;
    page.keys("/te").await;
    page.sees_rows(1).await;
    shop.buy("c-2", "TEE").await.expect(201);
    page.sees("[data-label=Available]", "98").await;
    page.keys("e").await;
    page.until("return location.hash", json!("#/items?search=tee")).await;

    tab_to(&page, "Restock").await;
    page.keys(Key::Enter + "1").await;
    shop.buy("c-3", "TEE").await.expect(201);
    page.sees("[data-label=Available]", "97").await;
    page.keys("2" + Key::Enter).await;
    page.sees("[data-label=Available]", "109").await;
    assert_eq!(focused(&page).await, "Restock");

    page.keys(Key::Enter).await;
    page.element("dialog").await;
    page.keys(Key::Escape).await;
    page.until("return document.querySelector('dialog')", Value::Null).await;
    assert_eq!(focused(&page).await, "Restock");
    page.assert_no_faults().await;
}

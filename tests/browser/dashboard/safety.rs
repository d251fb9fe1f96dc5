//! Hostile text, prices, and tokens that may only look.

use super::page::Page;
use crate::harness::*;

const MARKUP: &str = r#"<img src=x onerror="document.title='run'"><b>bold</b>"#;
const SKU: &str = "A/B+C #1&50%?<i>";

#[tokio::test]
async fn hostile_names_stay_text_and_a_viewer_can_only_look() {
    let shop = Shop::open().await;
    shop.add_sale(SKU, json!({"name": MARKUP})).await;
    shop.add_item(SKU, 5, json!({"name": MARKUP, "sale": SKU})).await;
    shop.restock(SKU, "key", json!({"quantity": 1, "reason": MARKUP})).await.expect(200);
    let metadata = json!({"note": MARKUP, "customer": 9_007_199_254_740_993_u64});
    let order = with(cart(MARKUP, &[(SKU, 1)]), json!({"metadata": metadata}));
    let order = shop.place("key", order).await.expect(201);
    shop.act(&order, "cancel", json!({})).await.expect(200);
    shop.act(&order, "confirm", json!({"payment_reference": MARKUP}))
        .await
        .refused(409, "refund_due");

    let page = Page::signed_in(&shop.url, VIEWER).await;
    page.sees("#role", "View only").await;
    let views = [
        (String::new(), "Overview"),
        ("sales".into(), "Sales"),
        (format!("sales/{}", escape(SKU)), MARKUP),
        (format!("items?search={}", escape("50%?")), "Items"),
        (format!("items/{}", escape(SKU)), MARKUP),
        (format!("orders?find={}", escape(MARKUP)), "Orders"),
        ("refunds".into(), "Refunds due"),
        (format!("orders/{}", order["id"].as_str().unwrap()), "Order"),
    ];
    for (address, heading) in views {
        page.visit(&address, heading).await;
        page.sees("main", MARKUP).await;
        let planted =
            "return document.querySelectorAll('main :is(img, i, b:not(.legend b))').length";
        assert_eq!(page.run(planted).await, 0, "{address}");
        let actions = "return [...document.querySelectorAll('main button')]
            .map((button) => button.textContent).filter((label) => label && label !== 'Export CSV')";
        assert_eq!(page.run(actions).await, json!([]), "{address}");
    }
    page.sees("pre", "9007199254740993").await;
    page.click("tbody a").await;
    page.sees(".heading", SKU).await;
    page.visit("items/50%", "Not found").await;
    page.assert_no_faults().await;

    let markup = "try { document.body.innerHTML = '<b>' } catch (error) { return error.name }";
    assert_eq!(page.run(markup).await, "TypeError", "the policy forbids markup from strings");
}

#[tokio::test]
async fn prices_are_typed_in_each_currencys_major_units() {
    let shop = Shop::open().await;
    shop.add_item("CAP", 1, json!({})).await;
    let page = Page::signed_in(&shop.url, ADMIN).await;
    page.visit("items/CAP", "CAP").await;
    // Browsers give the Iraqi dinar no decimals, and ISO 4217 gives it three.
    for (typed, currency, amount, shown) in [
        ("1500", "JPY", 1500_u64, "¥1,500"),
        ("1.5", "IQD", 1500, "1.500"),
        ("0,07", "EUR", 7, "€0.07"),
        ("90071992547409.91", "USD", (1 << 53) - 1, "$90,071,992,547,409.91"),
    ] {
        page.press("Edit").await;
        page.fill_form(&[("price", typed), ("currency", currency)]).await;
        page.submit("Item saved").await;
        page.sees(".facts", shown).await;
        let item = shop.get("/v1/items/CAP").await.expect(200);
        assert_eq!(item["price"], json!({"amount": amount, "currency": currency}));
    }
    page.press("Edit").await;
    for (typed, currency, error) in [
        ("1,000", "KWD", "no thousands separator"),
        ("1.5", "JPY", "no decimals in JPY"),
        ("1", "ZZZ", "ISO 4217"),
    ] {
        page.fill_form(&[("price", typed), ("currency", currency)]).await;
        page.submit_in_vain(error).await;
    }
}

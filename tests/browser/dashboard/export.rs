//! The page's CSV is the command line's.

use super::page::Page;
use crate::harness::*;

fn exported_by_command(shop: &Shop, arguments: &[&str]) -> String {
    let mut command = stockade();
    command.envs([("STOCKADE_URL", &*shop.url), ("STOCKADE_ADMIN_TOKEN", ADMIN)]);
    let output = command.arg("export").args(arguments).arg("--bom").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn the_page_exports_what_the_command_line_does() {
    let shop = Shop::open().await;
    shop.add_sale("-drop", json!({})).await;
    let texts = [
        "=1+1",
        "+1",
        "@SUM(A1)",
        "＝1",
        " =1",
        "a,\"b\"",
        "'90s",
        "'=1",
        "'007",
        "007",
        "Total:",
        "#N/A",
        "4.00638E+12",
        "e\u{301}",
        "靴",
    ];
    for (text, currency) in texts.into_iter().zip(["USD", "JPY", "KWD"].into_iter().cycle()) {
        let (sku, price) =
            (format!("{text}{}", new_key()), json!({"amount": 1205, "currency": currency}));
        let settings = json!({"name": text, "price": price, "sale": "-drop", "per_buyer_limit": 3});
        shop.add_item(&sku, 9, settings).await;
        let paid = json!({"confirm": true, "payment_reference": text, "metadata": {"note": text}});
        shop.place("paid", with(cart(text, &[(&sku, 2)]), paid)).await.expect(201);
        shop.buy(text, &sku).await.expect(201);
    }
    shop.add_item("PLAIN", 1, json!({"name": "two\nlines"})).await;

    let page = Page::signed_in(&shop.url, VIEWER).await;
    page.visit("items", "Items").await;
    page.press("Export CSV").await;
    page.submit("Saved items-2").await;
    assert_eq!(page.downloaded("items-2").await, exported_by_command(&shop, &["items"]));

    page.visit("orders", "Orders").await;
    page.fill("[name=status]", "confirmed").await;
    page.sees_rows(15).await;
    page.press("Export CSV").await;
    page.submit("Saved orders-confirmed-2").await;
    let orders = page.downloaded("orders-confirmed-2").await;
    assert!(orders.contains(",confirmed,'=1+1,'-drop,"), "{orders}");
    assert_eq!(orders, exported_by_command(&shop, &["orders", "--status", "confirmed"]));
}

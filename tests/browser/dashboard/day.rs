//! An operator's day, from an empty shop to the audit.

use stockade::cli::local::free_port;

use super::page::Page;
use crate::harness::*;

/// A shop whose webhooks go to a port where nothing listens, and soon become dead letters.
pub async fn shop_with_failing_webhooks() -> Shop {
    let settings = tempfile::Builder::new().suffix(".toml").tempfile().unwrap();
    std::fs::write(&settings, "[webhooks]\nretry_seconds = [1]").unwrap();
    let url = format!("http://127.0.0.1:{}/hook", free_port().unwrap());
    let secret = "whsec_c2lnbmluZy1zZWNyZXQtZm9yLXRoZS10ZXN0cw==";
    let database = Database::fresh().await;
    let endpoint = [("STOCKADE_WEBHOOK_URL", &*url), ("STOCKADE_WEBHOOK_SECRET", secret)];
    let mut command = serve(&database.url, &endpoint);
    Shop { server: Server::run(command.arg("--config").arg(settings.path())).unwrap(), database }
}

#[tokio::test]
async fn an_operator_runs_a_whole_drop_from_the_dashboard() {
    let shop = shop_with_failing_webhooks().await;
    let page = Page::open(&shop.url).await;
    page.sign_in("not-a-token-of-this-shop").await;
    page.sees("#sign-in-error", "not known").await;
    page.sign_in(SHOP).await;
    page.sees("#sign-in-error", "admin or a viewer").await;
    page.sign_in(ADMIN).await;

    prepare(&page, &shop).await;
    let orders = watch_and_pause(&page, &shop).await;
    restock(&page, &shop).await;
    answer_customers(&page, &shop, &orders).await;
    tidy_up(&page, &shop, &orders[1]).await;
    page.assert_no_faults().await;

    page.press("Sign out").await;
    page.sees("#sign-in:not([hidden])", "Sign in").await;
    assert_eq!(page.run("return sessionStorage.getItem('token')").await, Value::Null);
}

async fn prepare(page: &Page, shop: &Shop) {
    page.press("New sale").await;
    page.fill_form(&[("id", "drop"), ("name", "Spring drop"), ("per_buyer_limit", "2")]).await;
    page.fill_form(&[("starts_at", "2099-03-01T20:00"), ("ends_at", "2099-03-01T19:00")]).await;
    page.submit_in_vain("Ends: must be after").await;
    page.fill_form(&[("ends_at", "2099-03-01T22:00")]).await;
    page.submit("Sale created").await;
    page.sees(".figure .clock", "Starts in").await;
    page.sees(".figure .clock", "8:00:00").await;
    page.sees(".figure .clock", "2099-03-01 12:00:00 UTC").await;

    page.press("New item").await;
    page.fill_form(&[("sku", "SHOE"), ("name", "Runner"), ("quantity", "3")]).await;
    page.fill_form(&[("price", "129.999"), ("currency", "usd")]).await;
    page.submit_in_vain("at most 2 decimals in USD").await;
    page.fill_form(&[("price", "129.9")]).await;
    page.submit("Item created").await;
    page.sees("tbody", "$129.90").await;
    let item = shop.get("/v1/items/SHOE").await.expect(200);
    assert_eq!(item["price"], json!({"amount": 12990, "currency": "USD"}));

    // What a colleague changes while the form is open is not overwritten.
    page.press("Edit").await;
    page.fill_form(&[("starts_at", "2020-01-01T08:00")]).await;
    shop.patch("/v1/admin/sales/drop", json!({"capacity": 50})).await.expect(200);
    page.submit("Sale saved").await;
    page.sees(".figure .clock", "Ends in").await;
    let sale = shop.get("/v1/sales/drop").await.expect(200);
    assert_eq!((&sale["starts_at"], &sale["capacity"]), (&json!(PAST), &json!(50)));
}

async fn watch_and_pause(page: &Page, shop: &Shop) -> Vec<Value> {
    let other_replica = shop.replica();
    let mut orders = Vec::new();
    for buyer in ["c-1", "c-2", "c-3"] {
        orders.push(other_replica.buy(buyer, "SHOE").await.expect(201));
    }
    shop.act(&orders[0], "confirm", json!({"payment_reference": "pay-1"})).await.expect(200);
    page.sees_stock(["0", "2", "1"]).await;
    shop.buy("c-4", "SHOE").await.refused(409, "all_held");
    page.sees("[data-key='Refusals per second'] .legend", "All held").await;

    page.press("Pause").await;
    page.sees(".heading .badge", "Paused").await;
    shop.buy("c-4", "SHOE").await.refused(409, "sale_paused");
    page.press("Resume").await;
    page.submit("Sale resumed").await;
    page.sees(".heading .badge", "Open").await;
    orders
}

async fn restock(page: &Page, shop: &Shop) {
    page.press("Runner").await;
    page.sees("main h1", "Runner").await;
    page.press("Restock").await;
    page.fill_form(&[("quantity", "20"), ("reason", "Second pallet")]).await;
    page.submit("20 available").await;
    page.sees("tbody", "Second pallet").await;

    page.press("Restock").await;
    page.fill_form(&[("quantity", "13"), ("mode", "set")]).await;
    shop.buy("c-4", "SHOE").await.expect(201);
    page.submit("10 available and 3 held").await;

    page.press("Edit").await;
    page.fill_form(&[("name", "Trail runner")]).await;
    page.submit("Item saved").await;
    page.sees("main h1", "Trail runner").await;
    page.sees_stock(["10", "3", "1"]).await;
}

async fn answer_customers(page: &Page, shop: &Shop, orders: &[Value]) {
    let open = async |search: &str, order: &Value| {
        page.press("Orders").await;
        page.sees_rows(4).await;
        page.fill("[name=find]", search).await;
        page.sees_rows(1).await;
        page.click("tbody a").await;
        page.sees(".heading", order["id"].as_str().unwrap()).await;
    };
    open("pay-1", &orders[0]).await;
    page.press("Refund").await;
    page.click("dialog [name=restock]").await;
    page.submit("Refund recorded").await;
    for step in ["Placed", "pay-1", "Confirmed", "Refunded $129.90", "Back on sale"] {
        page.sees(".timeline", step).await;
    }

    open("c-2", &orders[1]).await;
    page.press("Cancel hold").await;
    page.submit("Hold cancelled").await;
    page.sees(".timeline", "Cancelled").await;

    open(orders[2]["id"].as_str().unwrap(), &orders[2]).await;
    page.press("Extend hold").await;
    page.submit("Held until").await;
    page.press("Record payment").await;
    page.fill_form(&[("payment_reference", "pay-3")]).await;
    page.submit("Order confirmed").await;
    assert_eq!(shop.counts("SHOE").await, [12, 1, 1]);
}

async fn tidy_up(page: &Page, shop: &Shop, cancelled: &Value) {
    let late = json!({"payment_reference": "pay-late"});
    shop.act(cancelled, "confirm", late).await.refused(409, "refund_due");
    page.sees("nav [href='#/refunds'] .count", "1").await;
    page.press("Refunds due").await;
    page.sees("tbody", "The order had been cancelled").await;
    page.press("Mark paid back").await;
    page.submit("Marked as paid back").await;
    page.sees("main", "No refunds are due").await;

    page.press("Webhooks").await;
    page.sees("tbody tr", "Dead letter").await;
    let first_failure = async || {
        let failed = shop.get("/v1/admin/webhooks/failed").await.expect(200);
        [&failed["data"][0]["id"], &failed["data"][0]["failed_at"]].map(Value::clone)
    };
    let [id, before] = first_failure().await;
    page.press("Send again").await;
    page.sees("#toast", "Queued 1 webhook.").await;
    let tried_again =
        async || Some(first_failure().await).filter(|[same, at]| *same == id && *at != before);
    eventually("the webhook is tried again", tried_again).await;
    page.click(&format!("tr[data-key='{id}'] button:last-child")).await;
    page.submit("Webhook discarded").await;
    assert_ne!(first_failure().await[0], id);

    page.press("Audit").await;
    page.press("Run audit").await;
    page.sees("main", "Every count agrees").await;
    shop.database.execute("UPDATE stockade.items SET sold = sold + 1, total = total + 1").await;
    page.press("Run audit").await;
    page.sees("tbody", "SHOE").await;
}

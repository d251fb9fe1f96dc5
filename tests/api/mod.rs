//! The HTTP interface, one subject to a file.

mod audit;
mod batches;
mod conventions;
mod counts;
mod document;
mod erasure;
mod events;
mod exports;
mod holds;
mod input;
mod items;
mod limits;
mod manual;
mod payments;
mod placing;
mod promises;
mod refunds;
mod repeats;
mod reports;
mod sales;
mod search;
mod start_up;
mod stock;
mod test_sales;
mod times;
mod waiting;
mod workers;

use jiff::{SignedDuration, Timestamp};

use crate::harness::*;

/// A shop with one item, `A`, in no sale.
async fn shop_with(quantity: i64, settings: Value) -> Shop {
    let shop = Shop::open().await;
    shop.add_item("A", quantity, settings).await;
    shop
}

/// Places an order that must succeed.
async fn hold(shop: &Client, buyer: &str, lines: &[(&str, i64)]) -> Value {
    shop.place(&new_key(), cart(buyer, lines)).await.expect(201)
}

/// Places an order and pays for it.
async fn purchase(shop: &Client, buyer: &str, lines: &[(&str, i64)]) -> Value {
    shop.pay(&hold(shop, buyer, lines).await, &new_key()).await.expect(200)
}

async fn edit_item(shop: &Client, sku: &str, patch: Value) -> Answer {
    shop.patch(&format!("/v1/admin/items/{}", escape(sku)), patch).await
}

async fn edit_sale(shop: &Client, id: &str, patch: Value) -> Answer {
    shop.patch(&format!("/v1/admin/sales/{}", escape(id)), patch).await
}

async fn settle(shop: &Client, payment: &Value, body: Value) -> Answer {
    shop.post(&format!("/v1/refunds-due/{}/settle", text(&payment["id"])), body).await
}

/// Posts a body exactly as written, with a new key.
async fn post_raw(shop: &Client, path: &str, body: impl Into<reqwest::Body>) -> Answer {
    let request = shop.request(reqwest::Method::POST, path).header("Idempotency-Key", new_key());
    Answer::to(request.body(body)).await
}

fn usd(amount: i64) -> Value {
    json!({"amount": amount, "currency": "USD"})
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

fn time(value: &Value) -> Timestamp {
    text(value).parse().unwrap()
}

fn from_now(seconds: i64) -> String {
    (Timestamp::now() + SignedDuration::from_secs(seconds)).to_string()
}

/// The whole seconds from an order's creation to the end of its hold.
fn hold_length(order: &Value) -> i64 {
    time(&order["expires_at"]).duration_since(time(&order["created_at"])).as_secs()
}

/// One field of each entry, as a JSON array.
fn each(entries: &[Value], field: &str) -> Value {
    entries.iter().map(|entry| entry[field].clone()).collect()
}

fn count_of(answers: &[Answer], status: u16) -> usize {
    answers.iter().filter(|answer| answer.status == status).count()
}

/// The language and the text of each fenced block in a Markdown page.
fn code_blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

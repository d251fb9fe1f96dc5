//! What Prometheus is told, and the example rules that read it.

use crate::harness::{Client, METRICS, Shop, cart, eventually, json, with};

async fn scrape(client: &Client) -> String {
    let answer = client.with_token(METRICS).get("/metrics").await;
    assert_eq!(answer.status, 200, "{}", answer.text);
    answer.text
}

pub async fn until_metric(client: &Client, line: &str) {
    eventually(line, async || scrape(client).await.lines().any(|l| l == line).then_some(())).await;
}

#[tokio::test]
async fn metrics_count_outcomes_and_name_no_item_or_buyer() {
    let shop = Shop::open().await;
    shop.add_item("secret-sku", 1, json!({})).await;
    let order = with(cart("secret-buyer", &[("secret-sku", 1)]), json!({"confirm": true}));
    shop.place("secret-key", order.clone()).await.expect(201);
    shop.place("secret-key", order).await.expect(201);
    shop.buy("secret-buyer", "secret-sku").await.refused(409, "sold_out");
    shop.buy("secret-buyer", "secret-typo").await.refused(422, "unknown_sku");
    shop.get("/v1/items/secret-typo").await.refused(404, "not_found");
    for line in [
        r#"stockade_orders_total{code="ok"} 1"#,
        r#"stockade_orders_total{code="sold_out"} 1"#,
        r#"stockade_orders_total{code="unknown_sku"} 1"#,
        r#"stockade_requests_total{code="not_found"} 1"#,
        r#"stockade_requests_total{code="outcome_unknown"} 0"#,
        "stockade_orders_replayed_total 1",
        "stockade_batch_size_count 2",
        "stockade_commit_seconds_count 2",
        "stockade_waiting_orders 0",
        "stockade_live_actors 1",
    ] {
        until_metric(&shop, line).await;
    }

    shop.restock("secret-sku", "secret-key", json!({"quantity": 1})).await.expect(200);
    let brief = with(cart("secret-buyer", &[("secret-sku", 1)]), json!({"hold_seconds": 1}));
    shop.place("secret-brief", brief).await.expect(201);
    until_metric(&shop, "stockade_expiry_lag_seconds_count 1").await;
    let text = scrape(&shop).await;
    assert!(!text.contains("secret") && text.ends_with("# EOF\n"), "{text}");
}

#[tokio::test]
async fn every_metric_and_code_in_the_alert_rules_and_the_manual_exists() {
    // Nothing happens, so nothing is sent to it.
    let endpoint = [
        ("STOCKADE_WEBHOOK_URL", "http://127.0.0.1:1/"),
        ("STOCKADE_WEBHOOK_SECRET", "a secret of enough length"),
    ];
    let shop = Shop::open_with(&endpoint).await;
    until_metric(&shop, r#"stockade_webhook_lag_seconds{endpoint="default"} 0"#).await;
    let scraped = scrape(&shop).await;
    let words = |text: &'static str| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let rules = include_str!("../../config/alerts.yml");
    let manual = include_str!("../../docs/operating.md");
    let manual = manual.split("\n## ").find(|section| section.starts_with("Metrics")).unwrap();

    let names: Vec<_> =
        words(rules).chain(words(manual)).filter(|word| word.starts_with("stockade_")).collect();
    assert!(names.len() > 10);
    for name in names {
        let mut exported = scraped.split([' ', '{', '\n']);
        assert!(exported.any(|word| word == name), "{name} is not exported");
    }
    for selector in rules.split("{code=").skip(1) {
        for code in selector.split('"').nth(1).unwrap().split('|') {
            assert!(scraped.contains(&format!(r#"code="{code}""#)), "{code} is not a code");
        }
    }
}

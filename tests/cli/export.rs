use super::*;

const ODD_TEXT: [&str; 20] = [
    "=SUM(A1)",
    "+1",
    "-2",
    "@home",
    "'=x",
    "''+y",
    "'90s",
    "'0042",
    "0042",
    "7.1E+12",
    "#N/A",
    "# 5",
    "a,\"b\";c",
    "\"q\"",
    "sku",
    "丝巾 №7",
    "A/B+C #1&50%",
    "＝1",
    "```",
    "总计",
];

#[tokio::test]
async fn exported_items_import_again_unchanged() {
    let (shop, copy) = (Shop::open().await, Shop::open().await);
    let spaced = [" padded ", "two\r\nlines\n", "\tx", "e\u{301}", " ", "\u{1b}[1m", "' x"];
    let names = ODD_TEXT.iter().rev().chain(&spaced);
    let plain_skus = (0..).map(|number| format!("P-{number}"));
    let prices =
        [(1234, "KWD"), (1234, "JPY"), (123_400, "EUR"), (0, "USD"), ((1_i64 << 53) - 1, "USD")];
    for server in [&shop, &copy] {
        server.add_sale("=drop", json!({})).await;
    }
    for (number, (name, sku)) in
        names.zip(ODD_TEXT.map(String::from).into_iter().chain(plain_skus)).enumerate()
    {
        let (amount, currency) = prices[number % prices.len()];
        let settings = json!({"name": name, "price": {"amount": amount, "currency": currency}});
        shop.add_item(&sku, number as i64 * 1000, settings).await;
    }
    let timed = json!({"sale": "=drop", "per_buyer_limit": 3, "starts_at": "2031-01-01T00:00:00.25Z", "ends_at": "2032-01-01T00:00:00Z"});
    shop.add_item("TIMED", 1, timed).await;

    let file = Operator::at(&shop).run("export items --bom").await.succeeded().stdout;
    assert!(file.starts_with("\u{feff}sku,"));
    Operator::at(&copy).import(&file, "").await.says("28 new");
    assert_eq!(copy.get("/v1/items").await.expect(200), shop.get("/v1/items").await.expect(200));
    Operator::at(&shop)
        .import(&file, "--set")
        .await
        .says("0 new, 0 updated, 28 unchanged, 0 skipped");
}

#[tokio::test]
async fn no_exported_cell_is_a_formula() {
    let shop = Shop::open().await;
    shop.add_sale("-drop", json!({})).await;
    shop.add_item("@ink", 5, json!({"name": "\t=1+1", "sale": "-drop"})).await;
    let paid = json!({"confirm": true, "payment_reference": "+pay"});
    shop.place("k", with(cart("=HYPERLINK(\"x\")", &[("@ink", 1)]), paid)).await.expect(201);
    let operator = Operator::at(&shop);

    let order = &csv_rows(&operator.run("export orders").await.succeeded().stdout)[0];
    let cells = json!([order["buyer"], order["sale"], order["sku"], order["payment_reference"]]);
    assert_eq!(cells, json!(["'=HYPERLINK(\"x\")", "'-drop", "'@ink", "'+pay"]));
    let item = &csv_rows(&operator.run("export items").await.succeeded().stdout)[0];
    assert_eq!(
        json!([item["sku"], item["name"], item["sale"]]),
        json!(["'@ink", "'\t=1+1", "'-drop"])
    );
}

#[tokio::test]
async fn every_order_comes_out_once_over_several_pages_and_a_closed_pipe_ends_quietly() {
    let shop = Shop::open().await;
    shop.add_item("PEN", 5000, json!({})).await;
    for batch in 0..3 {
        let order = |number| {
            with(
                cart(&format!("b{batch}"), &[("PEN", 1)]),
                json!({"idempotency_key": format!("{number}")}),
            )
        };
        let orders: Vec<_> = (0..700).map(order).collect();
        shop.post("/v1/orders/batch", json!({"orders": orders})).await.expect(200);
    }
    let operator = Operator::at(&shop);
    let rows = csv_rows(&operator.run("export orders").await.succeeded().stdout);
    let ids: Vec<_> = rows.iter().map(|row| row["order_id"].as_str().unwrap()).collect();
    assert_eq!(ids.len(), 2100);
    assert!(ids.is_sorted_by(|newer, older| newer > older));

    let first = shop.get("/v1/exports/orders?limit=2").await;
    assert_eq!(csv_rows(&first.text), rows[..2]);
    let nothing = operator.run("export orders --buyer nobody").await.succeeded().stdout;
    assert_eq!(nothing.lines().collect::<Vec<_>>(), [first.text.lines().next().unwrap()]);

    let lines = operator.run("export orders --format jsonl --buyer b1").await.succeeded().stdout;
    let orders: Vec<Value> =
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(orders.len(), 700);
    assert_eq!(orders[0], shop.get(&format!("/v1/orders/{}", ids[700])).await.expect(200));

    let list = operator.run("order list --limit 1001").await.succeeded();
    assert_eq!(list.stdout.lines().count(), 1 + 1001);
    assert!(list.stderr.contains("--limit"));

    for line in ["export orders", "export orders --json", "item list", "completions bash"] {
        assert_eq!(operator.run_unread(line).await.succeeded().stderr, "", "{line}");
    }
}

use super::{connection::StandIn, *};

#[tokio::test]
async fn items_and_sales_are_created_edited_and_cleared() {
    let shop = Shop::open().await;
    let operator = Operator::at(&shop);
    let sale = operator
        .json("sale create trial --starts-at 2031-05-01T20:00+08:00 --capacity 9 --public --test")
        .await;
    assert_eq!(
        [&sale["starts_at"], &sale["public"]],
        [&json!("2031-05-01T12:00:00Z"), &json!(true)]
    );
    let sale = operator.json("sale edit trial --public=false --clear capacity").await;
    assert_eq!([&sale["capacity"], &sale["public"]], [&Value::Null, &json!(false)]);
    operator.run("sale list").await.says("No sales.");
    operator.run("sale delete trial").await.says("Deleted");

    let sku = "A/B+C#1&50%?";
    let item = operator
        .json(&format!(
            "item create {sku} --quantity 7 --price 1200 --currency jpy --per-buyer-limit 2"
        ))
        .await;
    assert_eq!(item["price"], json!({"amount": 1200, "currency": "JPY"}));
    let item =
        operator.json(&format!("item edit {sku} --name Fan --clear price,per-buyer-limit")).await;
    assert_eq!(
        json!([item["name"], item["price"], item["per_buyer_limit"]]),
        json!(["Fan", null, null])
    );
    operator.run(&format!("item restock {sku} --withdraw 2")).await.says("Available 5");
    operator.run(&format!("item restock {sku} --set 20")).await.says("Available 20");
    for _ in 0..2 {
        operator
            .run(&format!("item restock {sku} --add 3 --key delivery-9"))
            .await
            .says("Available 23");
    }
    assert_eq!(operator.json(&format!("item show {sku}")).await["total"], 23);
}

#[tokio::test]
async fn a_count_set_twice_with_one_key_is_set_once_and_the_second_run_says_why() {
    let shop = Shop::open().await;
    shop.add_item("PEN", 1, json!({})).await;
    let operator = Operator::at(&shop);
    operator.run("item restock PEN --set 9 --key count-1").await.says("Available 9");
    shop.buy("mara", "PEN").await.expect(201);
    operator.run("item restock PEN --set 9 --key count-1").await.failed("that run took effect");
    assert_eq!(shop.counts("PEN").await, [8, 1, 0]);
}

#[tokio::test]
async fn resuming_a_sale_that_has_ended_fails_and_says_how_to_reopen_it() {
    let shop = Shop::open().await;
    shop.add_sale("drop", json!({})).await;
    let operator = Operator::at(&shop);
    operator.run("sale pause drop").await.succeeded();
    operator.run("sale end drop").await.succeeded();
    operator.run("sale resume drop").await.failed("--clear ends-at");
    operator.run("sale edit drop --clear ends-at").await.succeeded();
    operator.run("sale resume drop").await.says("State open");
}

#[tokio::test]
async fn history_counts_every_order_of_a_change_however_few_it_names() {
    let shop = Shop::open().await;
    shop.add_item("PEN", 500, json!({})).await;
    let order = |_| with(cart("mara", &[("PEN", 1)]), json!({"idempotency_key": new_key()}));
    let orders: Vec<_> = (0..500).map(order).collect();
    shop.post("/v1/orders/batch", json!({"orders": orders})).await.expect(200);

    let history = Operator::at(&shop).run("item history PEN").await.succeeded().stdout;
    let rows: Vec<_> = history.lines().map(words).filter(|row| row[1] == "placed").collect();
    assert_eq!(rows.iter().map(|row| row[5].parse::<u32>().unwrap()).sum::<u32>(), 500);
    assert!(rows.iter().all(|row| row[6].len() == 32), "{history}");
}

#[tokio::test]
async fn a_mistake_fails_and_names_its_cause() {
    let shop = Shop::open().await;
    shop.add_item("PEN", 1, json!({})).await;
    let operator = Operator::at(&shop);
    let mistakes = [
        ("item show INK", "no such item"),
        ("item create pen", "already_exists"),
        ("item create INK --price 3.50", "--currency"),
        ("item create INK --price 1,250 --currency USD", "--decimal"),
        ("item edit PEN", "name a setting"),
        ("item edit PEN --name x --clear name", "both set and cleared"),
        ("item restock PEN --add -1", "must be from 0"),
        ("item restock PEN --withdraw 2", "insufficient_stock"),
        ("sale create s --starts-at 2031-05-01T20:00", "offset"),
        ("order list --sale sprnig", "\"sprnig\""),
        ("export orders --sku PNE", "\"PNE\""),
        ("export orders -o no-such-folder/orders.csv", "its directory does not exist"),
        ("export orders -o no-such-folder/orders.XLSX", "not .XLSX"),
        ("export items -o no-such-folder/items.json", ".csv or .jsonl"),
        ("import no-such-file.csv", "no-such-file.csv: No such file"),
    ];
    for (line, cause) in mistakes {
        assert_eq!(operator.run(line).await.failed(cause).stdout, "");
    }
    let problem = operator.run("item restock PEN --withdraw 2 --json").await.failed("error").json();
    assert_eq!(json!([problem["code"], problem["available"]]), json!(["insufficient_stock", 1]));

    let viewer = Operator { token: VIEWER, ..Operator::at(&shop) };
    viewer.run("item list").await.says("PEN");
    viewer
        .run("item restock PEN --add 1")
        .await
        .failed("refused the token in STOCKADE_ADMIN_TOKEN");
    Operator { token: "", ..viewer }.run("audit").await.failed("set STOCKADE_ADMIN_TOKEN");
    assert_eq!(shop.counts("PEN").await, [1, 0, 0]);
}

#[tokio::test]
async fn users_text_sends_no_escape_codes_to_the_terminal() {
    let shop = Shop::open().await;
    let name = "red\u{1b}[31m\u{9b}2J\r\n\u{7}\u{202e}";
    shop.add_item("INK", 5, json!({"name": name})).await;
    let order = with(cart("b\u{202e}", &[("INK", 1)]), json!({"metadata": {"note": name}}));
    let order = shop.place("k", order).await.expect(201);
    let operator = Operator::at(&shop);

    let show = format!("order show {}", id_of(&order));
    let mut runs = Vec::new();
    for line in [
        "item list",
        "item show INK",
        "item list --json",
        "order list",
        &show,
        "export orders --json",
    ] {
        runs.push(operator.run(line).await.succeeded());
    }
    runs.push(operator.import("sku,quantity\nA\u{1b}[2J,1\u{9b}\n", "").await.failed("1 bad line"));
    runs.push(operator.import("\u{1b}[2Jcode,n\nA,1\n", "").await.failed("--column sku="));
    for Run { stdout, stderr, .. } in &runs {
        let is_active = |c: char| c != '\n' && c.is_control() || c == '\u{202e}';
        assert!(
            !stdout.contains(is_active) && !stderr.contains(is_active),
            "{stdout:?} {stderr:?}"
        );
    }
    assert!(runs[0].stdout.contains(r"red\u{1b}[31m"));
    assert_eq!(runs[2].json()["data"][0]["name"], name);
}

#[tokio::test]
async fn a_wrong_count_fails_the_audit_even_if_nobody_reads_the_output() {
    let shop = Shop::open().await;
    shop.add_item("PEN", 4, json!({})).await;
    shop.database.execute("UPDATE stockade.items SET total = 6, available = 6").await;
    let operator = Operator::at(&shop);
    operator.run("audit").await.failed("do not add up").printed("item PEN available 6 4 journal");
    assert_eq!(operator.run("audit --json").await.failed("2 findings").json()["ok"], false);
    operator.run_unread("audit").await.failed("do not add up");
}

#[tokio::test]
async fn failed_webhooks_are_listed_and_sent_again() {
    let receiver = StandIn::answering(&[(500, ""), (200, "")]).await;
    let secret = "whsec_c2VjcmV0LWZvci10aGUtY29tbWFuZC1saW5lLXRlc3Rz";
    let database = Database::fresh().await;
    let config = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&config, "[webhooks]\nretry_seconds = [3600]\n").unwrap();
    let endpoint = [("STOCKADE_WEBHOOK_URL", &*receiver.url), ("STOCKADE_WEBHOOK_SECRET", secret)];
    let server =
        Server::run(serve(&database.url, &endpoint).arg("--config").arg(config.path())).unwrap();
    server.add_item("PEN", 4, json!({})).await;

    let operator = Operator::at(&server);
    let first_failure = async || operator.json("webhook failed").await["data"].get(0).cloned();
    let failed = eventually("a delivery fails", first_failure).await;
    operator.run("webhook failed").await.says("default item.restocked 1");
    operator.run("webhook failed --dead").await.says("No dead letters.");
    operator.run("webhook discard --dead").await.says("Discarded 0 webhooks.");
    operator.run(&format!("webhook redeliver {}", failed["id"])).await.says("Queued 1 webhook");
    eventually("it gets through", async || first_failure().await.is_none().then_some(())).await;
    operator.run("webhook redeliver --all").await.says("Queued 0 webhooks");
}

#[tokio::test]
async fn migrate_and_completions_need_no_server() {
    let database = Database::empty().await;
    let migrate =
        stockade().args(["migrate", "--json"]).env("DATABASE_URL", &database.url).output();
    let version = database.number("SELECT max(version)::bigint FROM stockade.migrations").await;
    assert_eq!(Run::from(migrate.unwrap()).succeeded().json(), json!({"version": version}));
    for shell in ["bash", "zsh", "fish"] {
        Run::from(stockade().args(["completions", shell]).output().unwrap()).says("refunds-due");
    }
}

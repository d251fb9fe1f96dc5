use super::*;

#[tokio::test]
async fn an_existing_count_changes_only_with_add_or_set_and_never_for_a_blank() {
    let shop = Shop::open().await;
    let operator = Operator::at(&shop);
    operator.import("sku,quantity\nOAK,10\nASH,10\nELM,10\n", "").await.says("3 new");
    let sold = with(cart("mara", &[("OAK", 3)]), json!({"confirm": true}));
    shop.place("k", sold).await.expect(201);
    let available = async || {
        [shop.counts("OAK").await[0], shop.counts("ASH").await[0], shop.counts("ELM").await[0]]
    };

    let file = "sku,quantity\nOAK,10\nASH,\nELM,0\n";
    operator
        .import(file, "")
        .await
        .says("count kept (file has 10)")
        .says("NOT applied to 2 existing items");
    operator.import(file, "--set --dry-run").await.says("OAK 10 count was 7");
    assert_eq!(available().await, [7, 10, 10]);
    operator.import(file, "--add --reason lorry").await.says("1 updated");
    assert_eq!(available().await, [17, 10, 10]);
    operator.import(file, "--set").await.says("2 updated");
    assert_eq!(available().await, [10, 10, 0]);
    assert_eq!(shop.counts("OAK").await, [10, 0, 3]);
    operator
        .run("item history OAK")
        .await
        .says("restocked 10 0 0 0 - lorry")
        .says("stocktake (10 unsold) -7");
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_blank_cell_keeps_a_setting_and_a_filled_one_changes_it() {
    let shop = Shop::open().await;
    let price = json!({"amount": 450, "currency": "GBP"});
    shop.add_item("OAK", 1, json!({"name": "Oak", "price": price, "per_buyer_limit": 2})).await;
    let operator = Operator::at(&shop);
    operator.import("sku,name,price,limit\nOAK,,,5\n", "").await.says("5 per_buyer_limit changed");
    let preview = operator.import("sku,name,price\nOAK,Ash,1 USD\n", "--dry-run").await;
    preview.says("USD name and price changed");
    let item = operator.json("item show OAK").await;
    assert_eq!(
        json!([item["name"], item["price"], item["per_buyer_limit"]]),
        json!(["Oak", price, 5])
    );
}

#[tokio::test]
async fn one_report_has_the_files_faults_and_the_servers_and_nothing_is_imported() {
    let shop = Shop::open().await;
    shop.add_item("OAK", 1, json!({})).await;
    let operator = Operator::at(&shop);
    let refused_by_server = "sku,quantity,sale\nASH,1,\noak,2,\nELM,3,winter\n";
    operator
        .import(refused_by_server, "")
        .await
        .failed("2 bad lines")
        .printed("line 3: OAK is already");

    let report = operator.import(format!("{refused_by_server}FIR,many,\n"), "--json").await;
    let report = report.failed("nothing was imported").json();
    let lines: Vec<_> =
        report["problems"].as_array().unwrap().iter().map(|problem| &problem["line"]).collect();
    assert_eq!(json!([report["applied"], lines]), json!([false, [3, 4, 5]]));
    operator.import("sku,quantity\nASH,1\nFIR,many\n", "").await.failed("1 bad line");
    assert_eq!(shop.database.number("SELECT count(*) FROM stockade.items").await, 1);
}

#[tokio::test]
async fn an_import_with_a_key_adds_once_however_often_it_is_run() {
    let shop = Shop::open().await;
    shop.add_item("OAK", 1, json!({})).await;
    let operator = Operator::at(&shop);
    let import =
        async || operator.import("sku,quantity\nOAK,5\nASH,2\n", "--add --key note-77").await;
    for run in futures_util::future::join_all([import(), import(), import()]).await {
        run.says("1 new, 1 updated");
    }
    import().await.says("Already imported with this key");
    operator
        .import("sku,quantity\nOAK,6\n", "--add --key note-77")
        .await
        .failed("idempotency_key_reused");
    assert_eq!([shop.counts("OAK").await[0], shop.counts("ASH").await[0]], [6, 2]);
}

#[tokio::test]
async fn a_used_key_is_never_reported_as_an_import_or_previewed_as_one() {
    let shop = Shop::open().await;
    shop.add_item("OAK", 1, json!({})).await;
    let operator = Operator::at(&shop);
    let import = async |options| operator.import("sku,quantity\nOAK,5\n", options).await;
    import("--key note-78 --dry-run").await.says("Dry run");
    import("--key note-78").await.says("Imported: 0 new, 0 updated");
    import("--key note-78").await.says("Already imported with this key");
    import("--key note-78 --add --dry-run").await.failed("would change nothing");
}

#[tokio::test]
async fn imported_stock_is_on_sale_at_once_on_a_replica_that_had_sold_out() {
    let shop = Shop::open().await;
    let other = shop.replica();
    shop.add_item("OAK", 0, json!({})).await;
    other.buy("early", "OAK").await.refused(409, "sold_out");
    Operator::at(&shop).import("sku,quantity\nOAK,1\n", "--add").await.succeeded();
    other.buy("mara", "OAK").await.expect(201);
    other.buy("noor", "OAK").await.refused(409, "all_held");
}

#[tokio::test]
async fn imports_during_a_rush_lose_no_units() {
    let shop = Shop::open().await;
    shop.add_item("OAK", 20, json!({})).await;
    let operator = Operator::at(&shop);
    let imports = async {
        for _ in 0..4 {
            operator.import("sku,quantity\nOAK,10\n", "--add").await.succeeded();
        }
    };
    let buyer = async |number: u32| {
        let mut won = 0;
        for _ in 0..25 {
            won += i64::from(shop.buy(&format!("b{number}"), "OAK").await.status == 201);
        }
        won
    };
    let ((), won) = tokio::join!(imports, futures_util::future::join_all((0..4).map(buyer)));
    let won: i64 = won.iter().sum();
    assert_eq!(shop.counts("OAK").await, [60 - won, won, 0]);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn bad_lines_can_be_skipped_but_an_import_that_skips_every_row_has_failed() {
    let shop = Shop::open().await;
    shop.add_item("OAK", 1, json!({})).await;
    let operator = Operator::at(&shop);
    let file = "sku,quantity,sale\nASH,1,\nOAK,5,\nELM,3,winter\nFIR,many,\nASH,2,\n";
    let options = "--skip-bad-lines --add --key note-79";
    let run = operator.import(file, options).await.says("0 new, 1 updated, 0 unchanged, 4 skipped");
    run.says("line 2: ASH is on line 6 too").says("Skipped line 4").says("Skipped line 5");
    operator.import(file, options).await.says("Already imported with this key");

    let run = operator.import("sku,quantity\nFIR,many\n", "--skip-bad-lines").await;
    run.failed("every row of - was skipped").failed("not a number");
    let drafts = "Type,SKU,Published,Stock,Regular price\nsimple,YEW,-1,4,\n";
    operator.import(drafts, "").await.failed("YEW: it is unpublished");
    assert_eq!(shop.counts("OAK").await, [6, 0, 0]);
    assert_eq!(shop.database.number("SELECT count(*) FROM stockade.items").await, 1);
}

#[tokio::test]
async fn a_set_count_includes_held_units_and_allows_for_sales_since_it_was_taken() {
    let shop = Shop::open().await;
    shop.add_item("OAK", 10, json!({})).await;
    let operator = Operator::at(&shop);
    let hold = shop.place("k", cart("mara", &[("OAK", 4)])).await.expect(201);
    for _ in 0..2 {
        operator.import("sku,on hand\nOAK,10\n", "--set").await.says("1 unchanged");
    }
    assert_eq!(shop.counts("OAK").await, [6, 4, 0]);

    let counted = shop.buy("noor", "OAK").await.expect(201)["created_at"].clone();
    shop.act(&hold, "confirm", json!({"payment_reference": "pay"})).await.expect(200);
    let as_of = format!("--as-of {}", counted.as_str().unwrap());
    operator.import("sku,on hand\nOAK,9\n", &format!("--set {as_of}")).await.says("1 updated");
    assert_eq!(shop.counts("OAK").await, [4, 1, 4]);
    operator.run(&format!("item restock OAK --set-unsold 8 {as_of}")).await.says("Available 3");
    let stale = operator.import("sku,on hand\nOAK,9\n", &format!("--set --as-of {PAST}")).await;
    stale.failed("1 bad line");
    for line in ["import none.csv", "import none.csv --add", "item restock OAK --add 1"] {
        assert_eq!(operator.run(&format!("{line} {as_of}")).await.code, Some(2), "{line}");
    }
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn units_that_are_held_or_short_are_shown_and_their_export_imports_unchanged() {
    let shop = Shop::open().await;
    let operator = Operator::at(&shop);
    for sku in ["ASH", "OAK"] {
        shop.add_item(sku, 10, json!({})).await;
        shop.place(sku, cart("mara", &[(sku, 4)])).await.expect(201);
    }
    assert!(!operator.run("item list").await.succeeded().stdout.contains("SHORT"));
    operator.run("item restock ASH --withdraw 2").await.says("Available 4");
    operator
        .import("sku,quantity\nOAK,1\n", "--set")
        .await
        .says("3 short")
        .says("1 item. Payments");
    operator.run("item restock OAK --add 1").await.says("Short 2").says("Counted");
    operator.run("item list").await.says("TOTAL SHORT").says("OAK - 0 4 0 4 2");
    operator.run("item history ASH").await.says("withdrawn -2 0 0 0");
    operator.run("item history OAK").await.says("restocked 0 0 0 -1").says("(1 unsold) -6 0 0 3");

    let file = operator.run("export items").await.succeeded().stdout;
    for options in ["--set", ""] {
        let run = operator.import(&file, options).await.says("0 updated, 2 unchanged");
        assert!(!run.stdout.contains("NOT applied"), "{}", run.stdout);
    }
    assert_eq!(operator.run("export items").await.succeeded().stdout, file);
    shop.assert_audit_is_clean().await;
}

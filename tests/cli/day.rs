use super::*;

#[tokio::test]
async fn an_operator_runs_a_whole_sale_from_the_command_line() {
    let shop = Shop::open().await;
    let operator = Operator::at(&shop);
    let folder = tempfile::tempdir().unwrap();
    let [stock, shipping] = ["stock.csv", "shipping.csv"].map(|name| folder.path().join(name));
    let [stock, shipping] = [&stock, &shipping].map(|path| path.to_str().unwrap());

    // The morning: prepare and rehearse.
    let sheet = "Autumn vinyl;;\r\n\r\nSKU;Name;Qty;Price\r\nLP-1;First pressing;3;34,90\r\nLP-2;Tape;10;9,00\r\n";
    std::fs::write(stock, sheet).unwrap();
    let create = "sale create autumn --starts-at +8h --per-buyer-limit 2 --hold-seconds 15m";
    operator.run(create).await.says("State scheduled").says("Hold seconds 900");
    let import = ["import", stock, "--sale", "autumn", "--currency", "eur"];
    operator.run_with(&[&import[..], &["--dry-run"]].concat()).await.says("nothing was changed");
    operator.run("item list").await.says("No items.");
    operator.run_with(&import).await.says("Imported: 2 new");
    operator.run("rehearse --buyers 40 --connections 4").await.says("kept Nothing is oversold");
    shop.buy("early", "LP-1").await.refused(409, "sale_not_started");
    operator.run("sale end autumn").await.says("State ended");
    operator.run("sale edit autumn --clear ends-at").await.says("State scheduled");

    // The drop.
    operator.run(&format!("sale edit autumn --starts-at {PAST}")).await.says("State open");
    let mara = shop.place("k", cart("mara", &[("LP-1", 2)])).await.expect(201);
    shop.act(&mara, "confirm", json!({"payment_reference": "pay-1"})).await.expect(200);
    let noor = shop.buy("noor", "LP-1").await.expect(201);
    operator.run("item list --sale autumn").await.says("LP-1 First pressing 0 1 2 3 34.90 EUR");
    operator.run("sale pause autumn").await.says("State paused");
    shop.buy("olek", "LP-2").await.refused(409, "sale_paused");
    operator.run_with(&import).await.says("NOT applied to 1 existing item");
    operator.run("item restock LP-1 --add 4 --reason cellar").await.says("Available 4");
    operator.run("sale resume autumn").await.says("State open");
    operator.run("order place --buyer olek LP-1=1 LP-2=1 --confirm").await.says("Total 43.90 EUR");

    // Customers write in.
    let (mara, noor) = (id_of(&mara), id_of(&noor));
    operator.run("order list --payment-reference pay-1").await.says(mara).says("2 x LP-1");
    let refund = format!("order refund {mara} --restock --line LP-1=1 --reference back-1");
    operator.run(&refund).await.says("back-1").says("LP-1 2 1 34.90 EUR");
    operator.run(&format!("order extend {noor} --hold-seconds 1h")).await.says("Held until");
    operator.run(&format!("order cancel {noor}")).await.says("Status cancelled");
    operator
        .run(&format!("order confirm {noor} --payment-reference pay-2"))
        .await
        .failed("refund_due");
    operator.run("order refunds-due").await.says("pay-2 34.90 EUR cancelled");
    operator.run("order erase-buyer noor --yes").await.failed("settle");
    let due = operator.json("order refunds-due").await;
    let settle = async |reference: &str| {
        operator
            .run(&format!("order settle {} --reference {reference}", id_of(&due["data"][0])))
            .await
    };
    assert_eq!(settle("back-2").await.says("back-2").stderr, "");
    assert!(settle("back-2").await.succeeded().stderr.contains("already marked as paid back"));
    settle("back-3").await.failed("\"back-2\", so \"back-3\" was not recorded");
    operator.run("order refunds-due").await.says("No refunds are due.");
    operator.run("order erase-buyer noor").await.failed("--yes");
    operator.run("order erase-buyer noor --yes").await.says("Erased noor from 1 order.");
    operator.run(&format!("order show {noor}")).await.says("Buyer erased-").says("extended 20");

    // The evening: close, hand over and check.
    operator.run("sale end autumn").await.says("State ended");
    operator
        .run_with(&[
            "export",
            "orders",
            "--sale",
            "autumn",
            "--status",
            "confirmed",
            "-o",
            shipping,
        ])
        .await
        .says("Wrote 2 orders");
    let rows = csv_rows(&std::fs::read_to_string(shipping).unwrap());
    let cells = [
        "buyer",
        "sku",
        "quantity",
        "refunded",
        "line_total",
        "refunded_total",
        "payment_reference",
    ];
    let rows: Vec<_> =
        rows.iter().map(|row| cells.map(|cell| row[cell].as_str().unwrap()).join("|")).collect();
    assert_eq!(
        rows,
        [
            "olek|LP-1|1|0|34.90|0.00|",
            "olek|LP-2|1|0|9.00|0.00|",
            "mara|LP-1|2|1|69.80|34.90|pay-1"
        ]
    );
    operator.run("item history LP-1").await.says("restocked 4 0 0 0 - cellar");
    operator.run("webhook failed").await.says("No failed webhooks.");
    operator.run("audit").await.says("Every count agrees");
    assert_eq!(shop.counts("LP-1").await, [5, 0, 2]);
    assert_eq!(operator.json("sale list --test").await["data"].as_array().unwrap().len(), 1);
}

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use super::*;

const SMALL: &str = "rehearse --buyers 200 --units 60 --connections 8";

async fn rows_left(shop: &Shop) -> i64 {
    let counts = ["sales", "items", "orders", "payments"]
        .map(|table| format!("(SELECT count(*) FROM stockade.{table})"));
    shop.database.number(&format!("SELECT {}", counts.join(" + "))).await
}

/// Makes the database misbehave: runs `statement` before each new row of `table`.
async fn sabotage(shop: &Shop, table: &str, statement: &str) {
    let trigger = format!(
        "CREATE FUNCTION sabotage() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {statement}; RETURN NEW; END $$;
         CREATE TRIGGER sabotage BEFORE INSERT ON stockade.{table} FOR EACH ROW EXECUTE FUNCTION sabotage()"
    );
    shop.database.execute(&trigger).await;
}

#[tokio::test]
async fn a_sound_server_keeps_every_promise_and_is_left_as_it_was() {
    let shop = Shop::open().await;
    shop.add_item("REAL", 3, json!({})).await;
    let report = Operator::at(&shop).json(SMALL).await;
    assert_eq!(report["ok"], true);
    assert_eq!(report["promises"][0]["evidence"], "60 paid for, of 60");
    for outcome in ["paid", "repeated", "abandoned", "cancelled", "buyer_limit_reached"] {
        assert!(report["outcomes"][outcome].as_u64() > Some(0), "{outcome}: {report}");
    }
    assert!(report["requests"].as_u64() > Some(250) && report["latency_ms"]["p99"].is_number());
    assert_eq!(rows_left(&shop).await, 1);
    assert_eq!(shop.counts("REAL").await, [3, 0, 0]);
    let events = shop.list("/v1/events?test=true").await;
    assert!(events.iter().all(|event| event["data"]["sku"] == "REAL"), "{events:?}");
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_server_that_oversells_fails_the_rehearsal() {
    let shop = Shop::open().await;
    sabotage(&shop, "items", "NEW.total = NEW.total + 1; NEW.available = NEW.available + 1").await;
    let run = Operator::at(&shop).run(SMALL).await.failed("promises broke");
    run.printed("BROKEN Nothing is oversold: 61 paid for, of 60");
    assert_eq!(rows_left(&shop).await, 0);
}

#[tokio::test]
async fn a_server_that_ignores_the_buyer_limit_fails_the_rehearsal() {
    let shop = Shop::open().await;
    sabotage(&shop, "sales", "NEW.per_buyer_limit = NULL").await;
    Operator::at(&shop)
        .run(SMALL)
        .await
        .failed("1 promise broke")
        .printed("BROKEN No buyer gets more");
}

#[tokio::test]
async fn a_rehearsal_that_cannot_go_on_still_removes_its_sale() {
    let shop = Shop::open().await;
    sabotage(&shop, "items", "RAISE 'no items today'").await;
    Operator::at(&shop).run(SMALL).await.failed("cannot create the test item");
    assert_eq!(rows_left(&shop).await, 0);
}

#[tokio::test]
async fn ctrl_c_removes_the_test_sale() {
    let shop = Shop::open().await;
    let slow = words("rehearse --buyers 20000 --rate 100 --connections 4");
    let rehearsal = Operator::at(&shop).command(&slow).spawn().unwrap();
    eventually("orders arrive", async || (rows_left(&shop).await > 10).then_some(())).await;
    kill(Pid::from_raw(rehearsal.id().unwrap() as i32), Signal::SIGINT).unwrap();
    Run::from(rehearsal.wait_with_output().await.unwrap()).failed("interrupted");
    assert_eq!(rows_left(&shop).await, 0);
    shop.assert_audit_is_clean().await;
}

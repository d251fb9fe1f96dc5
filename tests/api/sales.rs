//! Sales: their times, pausing and capacity.

use std::cell::Cell;

use futures_util::future::join_all;

use super::*;

async fn sale_with(settings: Value) -> Shop {
    let shop = Shop::open().await;
    shop.add_sale("drop", settings).await;
    for sku in ["A", "B"] {
        shop.add_item(sku, 100_000, json!({"sale": "drop"})).await;
    }
    shop
}

async fn state(shop: &Client) -> Value {
    shop.get("/v1/sales/drop").await.expect(200)["state"].clone()
}

#[tokio::test]
async fn a_sale_keeps_its_settings_and_null_clears_them() {
    let shop = Shop::open().await;
    let optional = json!({"name": "Spring", "ends_at": "2040-01-01T00:00:00Z", "per_buyer_limit": 2, "capacity": 9, "hold_seconds": 60});
    let settings = with(optional.clone(), json!({"public": true, "paused": true}));
    shop.add_sale("drop", settings.clone()).await;
    let sale = shop.get("/v1/sales/drop").await.expect(200);
    assert_eq!(with(sale.clone(), settings), sale);
    let again = json!({"id": "drop", "starts_at": PAST});
    shop.post("/v1/admin/sales", again).await.refused(409, "already_exists");

    for field in optional.as_object().unwrap().keys() {
        edit_sale(&shop, "drop", json!({field: null})).await.expect(200);
        let sale = shop.get("/v1/sales/drop").await.expect(200);
        assert_eq!((&sale[field], &sale["public"]), (&Value::Null, &json!(true)));
    }
}

#[tokio::test]
async fn a_start_with_an_offset_is_the_same_instant_on_every_replica() {
    let shop = sale_with(json!({"starts_at": "2090-01-31T20:00:00+08:00"})).await;
    let abroad = Server::start(&shop.database.url, &[("TZ", "America/Los_Angeles")]);
    let replicas: [&Client; 2] = [&shop, &abroad];
    edit_sale(&shop, "drop", json!({"starts_at": "2090-01-31T20:00:00"}))
        .await
        .invalid("starts_at");
    for replica in replicas {
        let problem = replica.buy("ann", "A").await.refused(409, "sale_not_started");
        assert_eq!(problem["starts_at"], "2090-01-31T12:00:00Z");
        assert_eq!(state(replica).await, "scheduled");
    }

    let start = Timestamp::now() + SignedDuration::from_secs(1);
    let local = start.display_with_offset(jiff::tz::offset(8)).to_string();
    let sale = edit_sale(&shop, "drop", json!({"starts_at": local})).await.expect(200);
    let start = time(&sale["starts_at"]);
    let first_order = async |replica: &Client| {
        let order = eventually("the start", async || {
            let answer = replica.buy("ann", "A").await;
            if answer.status == 201 {
                return Some(answer.body);
            }
            assert!(time(&answer.refused(409, "sale_not_started")["server_time"]) < start);
            None
        });
        assert!(time(&order.await["created_at"]) >= start);
    };
    join_all(replicas.map(first_order)).await;
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_paused_or_ended_sale_takes_payments_but_no_orders() {
    let shop = sale_with(json!({"ends_at": from_now(300)})).await;
    let orders = [hold(&shop, "ann", &[("A", 1)]).await, hold(&shop, "bob", &[("A", 1)]).await];
    assert_eq!(orders[0]["sale"], "drop");

    edit_sale(&shop, "drop", json!({"paused": true})).await.expect(200);
    assert_eq!(state(&shop).await, "paused");
    shop.buy("cat", "A").await.refused(409, "sale_paused");
    shop.pay(&orders[0], "pi_1").await.expect(200);
    edit_sale(&shop, "drop", json!({"paused": false})).await.expect(200);
    assert_eq!(state(&shop).await, "open");
    shop.buy("cat", "A").await.expect(201);

    shop.database.pass_time(300).await;
    assert_eq!(state(&shop).await, "ended");
    shop.buy("dan", "A").await.refused(409, "sale_ended");
    shop.pay(&orders[1], "pi_2").await.expect(200);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn nothing_sells_on_any_replica_once_a_pause_is_answered() {
    let shop = sale_with(json!({})).await;
    let (other, sold) = (shop.replica(), Cell::new(0));
    let shopper = async |n: usize| loop {
        let answer = other.buy("ann", ["A", "B"][n % 2]).await;
        if answer.status != 201 {
            break answer.refused(409, "sale_paused");
        }
        sold.set(sold.get() + 1);
    };
    let pause = async {
        eventually("sales", async || (sold.get() > 50).then_some(())).await;
        edit_sale(&shop, "drop", json!({"paused": true})).await.expect(200)
    };
    let (_, paused) = tokio::join!(join_all((0..16).map(shopper)), pause);
    assert_eq!(paused["held"], sold.get());
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn an_item_can_narrow_its_sale_but_not_widen_it() {
    let shop = sale_with(json!({"starts_at": from_now(1000), "ends_at": from_now(4000)})).await;
    let narrow = json!({"starts_at": from_now(2000), "ends_at": from_now(3000)});
    edit_item(&shop, "A", narrow).await.expect(200);
    edit_item(&shop, "B", json!({"starts_at": PAST, "ends_at": from_now(9000)})).await.expect(200);
    for codes in [
        ["sale_not_started", "sale_not_started"],
        ["sale_not_started", ""],
        ["", ""],
        ["sale_ended", ""],
        ["sale_ended", "sale_ended"],
    ] {
        assert_eq!([shop.buy("ann", "A").await.code(), shop.buy("ann", "B").await.code()], codes);
        shop.database.pass_time(1000).await;
    }
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_full_capacity_is_refused_like_missing_stock() {
    let shop = sale_with(json!({"capacity": 3})).await;
    let too_many = shop.place("key", cart("ann", &[("A", 2), ("B", 2)])).await;
    too_many.refused(409, "insufficient_stock");
    let order = hold(&shop, "ann", &[("A", 2), ("B", 1)]).await;
    assert_eq!(shop.buy("bob", "B").await.refused(409, "all_held")["available"], 0);
    shop.pay(&order, "pi_1").await.expect(200);
    shop.buy("bob", "B").await.refused(409, "sold_out");

    edit_sale(&shop, "drop", json!({"capacity": 1})).await.expect(200);
    assert_eq!(shop.buy("bob", "B").await.refused(409, "sold_out")["available"], 0);
    shop.refund(&order, "key", json!({"restock": true})).await.expect(200);
    shop.buy("bob", "B").await.expect(201);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn an_order_has_one_sale_and_keeps_it_when_its_item_moves() {
    let shop = sale_with(json!({})).await;
    shop.add_sale("next", json!({})).await;
    let order = hold(&shop, "ann", &[("A", 1), ("B", 1)]).await;
    for sale in [None, Some("next")] {
        edit_item(&shop, "B", json!({"sale": sale})).await.expect(200);
        shop.place("key", cart("bob", &[("A", 1), ("B", 1)])).await.invalid("lines");
    }
    assert_eq!(shop.pay(&order, "pi_1").await.expect(200)["sale"], "drop");
    assert_eq!(each(&shop.list("/v1/sales").await, "sold"), json!([2, 0]));
    shop.assert_audit_is_clean().await;
}

//! The event feed.

use std::collections::HashMap;

use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn each_change_has_one_event_and_repeats_have_none() {
    let shop = shop_with(9, json!({"price": usd(100)})).await;
    let refund = json!({"restock": true, "lines": [{"sku": "A", "quantity": 1}]});
    for _ in 0..2 {
        shop.restock("A", "key", json!({"quantity": 2, "reason": "Lorry"})).await.expect(200);
        let order = shop.place("key", cart("ann", &[("A", 3)])).await.expect(201);
        shop.pay(&order, "pi_1").await.expect(200);
        shop.pay(&order, "pi_2").await.refused(409, "refund_due");
        shop.refund(&order, "key", refund.clone()).await.expect(200);
        let order = shop.place("key", cart("bob", &[("A", 1)])).await.expect(201);
        shop.cancel(&order).await.expect(200);
        shop.place("key", cart("cat", &[("A", 1)])).await.expect(201);
        shop.database.pass_time(600).await;
        shop.place("key", with(cart("dan", &[("A", 1)]), json!({"confirm": true})))
            .await
            .expect(201);
    }

    let events = shop.list("/v1/events?limit=3").await;
    let types = json!([
        "item.restocked",
        "item.restocked",
        "order.held",
        "order.confirmed",
        "payment.refund_due",
        "order.refunded",
        "order.held",
        "order.cancelled",
        "order.held",
        "order.expired",
        "order.confirmed"
    ]);
    assert_eq!(each(&events, "type"), types);
    let order = &shop.list("/v1/orders?buyer=ann").await[0];
    let whole = json!({"order_id": order["id"], "sale": null, "amount": usd(300), "lines": [{"sku": "A", "quantity": 3}]});
    let due = json!({"refund_due_id": order["payments"][1]["id"], "payment_reference": "pi_2", "reason": "already_paid"});
    let refunded =
        with(refund, json!({"refund_id": order["refunds"][0]["id"], "amount": usd(100)}));
    assert_eq!(events[0]["data"], json!({"sku": "A", "quantity": 9, "reason": null}));
    let restocked = json!({"sku": "A", "quantity": 2, "reason": "Lorry"});
    let data =
        json!([restocked, whole, whole, with(whole.clone(), due), with(whole.clone(), refunded)]);
    assert_eq!(each(&events[1..6], "data"), data);
    assert_eq!(events[3]["created_at"], order["confirmed_at"]);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_wait_ends_with_an_event_from_any_replica_or_with_the_same_cursor() {
    let shop = shop_with(1, json!({})).await;
    let other = shop.replica();
    let quiet_then_order = async {
        let quiet = shop.get("/v1/events?after=1&wait=1").await.expect(200);
        assert_eq!(quiet, json!({"data": [], "next": "1"}));
        hold(&other, "ann", &[("A", 1)]).await
    };
    let (page, order) = tokio::join!(shop.get("/v1/events?after=1&wait=60"), quiet_then_order);
    let page = page.expect(200);
    assert_eq!(page["data"][0]["data"]["order_id"], order["id"]);
    assert_eq!(page["next"], page["data"][0]["id"]);
}

#[tokio::test]
async fn an_event_that_commits_late_is_not_skipped() {
    let shop = shop_with(1, json!({})).await;
    shop.add_item("B", 1, json!({})).await;
    let other = shop.replica();
    // Stalls the commit of an order that has written its event, until the gate is opened.
    let stall = "
        CREATE TABLE public.gate ();
        CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            WHILE NOT EXISTS (SELECT FROM public.gate) LOOP PERFORM pg_sleep(0.01); END LOOP;
            RETURN NULL;
        END $$;
        CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON stockade.orders INITIALLY DEFERRED
        FOR EACH ROW WHEN (NEW.buyer = 'slow') EXECUTE FUNCTION stall()";
    shop.database.execute(stall).await;
    let overtake = async {
        let stalled = "SELECT count(*) FROM pg_stat_activity
                       WHERE datname = current_database() AND wait_event = 'PgSleep'";
        eventually("the stall", async || (shop.database.number(stalled).await > 0).then_some(()))
            .await;
        hold(&other, "quick", &[("B", 1)]).await;
        let page = other.get("/v1/events").await.expect(200);
        shop.database.execute("INSERT INTO public.gate DEFAULT VALUES").await;
        page
    };
    let (slow, first) = tokio::join!(hold(&shop, "slow", &[("A", 1)]), overtake);
    let second = shop.get(&format!("/v1/events?after={}", text(&first["next"]))).await.expect(200);
    assert_eq!(second["data"][0]["data"]["order_id"], slow["id"]);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn followers_of_two_busy_replicas_see_every_event_once_and_in_order() {
    const SHOPPERS: usize = 16;
    const TURNS: usize = 10;
    let shop = Shop::open().await;
    let skus = ["A", "B", "C", "D", "E"];
    for sku in skus {
        shop.add_item(sku, 1000, json!({})).await;
    }
    let replicas: [&Client; 2] = [&shop, &shop.replica()];
    let shopper = async |n: usize| {
        for turn in n..n + TURNS {
            let order = hold(replicas[turn % 2], "ann", &[(skus[turn % 5], 1)]).await;
            replicas[(turn + 1) % 2].pay(&order, &new_key()).await.expect(200);
            replicas[turn % 2].refund(&order, "key", json!({"restock": true})).await.expect(200);
        }
    };
    let follower = async |limit: usize| {
        let (mut seen, mut after) = (Vec::new(), skus.len().to_string());
        while seen.len() < 3 * SHOPPERS * TURNS {
            let path = format!("/v1/events?after={after}&limit={limit}&wait=30");
            let page = replicas[seen.len() % 2].get(&path).await.expect(200);
            assert_ne!(page["data"], json!([]), "the feed ended after {} events", seen.len());
            seen.extend_from_slice(page["data"].as_array().unwrap());
            after = text(&page["next"]).into();
        }
        seen
    };
    let (_, followed) =
        tokio::join!(join_all((0..SHOPPERS).map(shopper)), join_all([7, 1000].map(follower)));

    let feed = shop.list("/v1/events").await.split_off(skus.len());
    assert!(followed.iter().all(|seen| *seen == feed));
    let mut lives: HashMap<_, Vec<_>> = HashMap::new();
    for (place, event) in feed.iter().enumerate() {
        assert_eq!(event["id"], (skus.len() + place + 1).to_string());
        lives.entry(text(&event["data"]["order_id"])).or_default().push(text(&event["type"]));
    }
    assert!(
        lives.values().all(|life| *life == ["order.held", "order.confirmed", "order.refunded"])
    );
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn pages_of_any_size_split_a_large_batch_of_mixed_events() {
    let shop = shop_with(999, json!({})).await;
    let order = |n: i64| with(cart("ann", &[("A", n + 1)]), json!({"confirm": n % 3 == 0}));
    let placed = shop.place_all((0..40).map(order)).await;
    let all = shop.list("/v1/events?limit=1000").await;
    for result in &placed {
        let event = all.iter().find(|event| event["data"]["order_id"] == result["order"]["id"]);
        assert_eq!(event.unwrap()["type"], format!("order.{}", text(&result["order"]["status"])));
    }
    for limit in [1, 7, 39, 40] {
        assert_eq!(shop.list(&format!("/v1/events?limit={limit}")).await, all, "{limit}");
    }
}

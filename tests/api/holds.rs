//! How long a hold lasts, and how it ends.

use super::*;

async fn extend(shop: &Client, order: &Value, seconds: i64) -> Answer {
    shop.act(order, "extend", json!({"hold_seconds": seconds})).await
}

#[tokio::test]
async fn a_hold_lasts_as_the_order_says_or_else_the_sale_or_else_the_settings() {
    let shop = Shop::open_with(&[("STOCKADE_HOLDS__DEFAULT_SECONDS", "300")]).await;
    shop.add_sale("drop", json!({"hold_seconds": 200})).await;
    shop.add_item("A", 9, json!({"sale": "drop"})).await;
    shop.add_item("B", 9, json!({})).await;
    for (sku, asked, length) in [("A", Some(100), 100), ("A", None, 200), ("B", None, 300)] {
        let body = with(cart("ann", &[(sku, 1)]), json!({"hold_seconds": asked}));
        assert_eq!(hold_length(&shop.place(&new_key(), body).await.expect(201)), length);
    }
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_hold_expires_by_itself_and_never_early() {
    let shop = shop_with(1, json!({})).await;
    let body = with(cart("ann", &[("A", 1)]), json!({"hold_seconds": 1}));
    let order = shop.place("key", body.clone()).await.expect(201);
    let next = eventually("the unit's return", async || {
        Some(shop.buy("bob", "A").await).filter(|answer| answer.code() != "all_held")
    });
    assert!(time(&next.await.expect(201)["created_at"]) >= time(&order["expires_at"]));
    assert_eq!(shop.place("key", body).await.expect(201)["status"], "expired");
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn ten_thousand_holds_fall_due_together_also_while_no_replica_runs() {
    let Shop { server, database } = shop_with(10_000, json!({})).await;
    let hold_everything = async |server: &Server| {
        server.place_all((0..10_000).map(|n| cart(&format!("buyer-{n}"), &[("A", 1)]))).await;
        assert_eq!(server.counts("A").await, [0, 10_000, 0]);
    };
    hold_everything(&server).await;
    database.pass_time(600).await;
    hold_everything(&server).await;

    drop(server);
    database.backdate(600).await;
    let server = Server::start(&database.url, &[]);
    eventually("expiry", async || (server.counts("A").await[1] == 0).then_some(())).await;
    hold(&server, "ann", &[("A", 10_000)]).await;
    server.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_hold_extended_again_and_again_ends_at_the_maximum() {
    let shop = Shop::open_with(&[("STOCKADE_HOLDS__MAX_SECONDS", "2000")]).await;
    shop.add_item("A", 1, json!({})).await;
    let order = hold(&shop, "ann", &[("A", 1)]).await;
    assert_eq!(extend(&shop, &order, 1).await.expect(200), order);
    extend(&shop, &order, 0).await.invalid("hold_seconds");

    for _ in 0..3 {
        shop.database.pass_time(500).await;
        assert_eq!(extend(&shop, &order, 900).await.expect(200)["status"], "held");
    }
    assert_eq!(hold_length(&extend(&shop, &order, 86_400).await.expect(200)), 2000);
    shop.database.pass_time(500).await;
    let problem = extend(&shop, &order, 900).await.refused(409, "invalid_transition");
    assert_eq!(problem["order_status"], "expired");
    assert_eq!(shop.counts("A").await, [1, 0, 0]);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_transition_that_is_not_allowed_names_the_state_and_changes_nothing() {
    let shop = shop_with(10, json!({})).await;
    let expired = hold(&shop, "ann", &[("A", 1)]).await;
    shop.database.pass_time(600).await;
    let held = hold(&shop, "ann", &[("A", 1)]).await;
    let cancelled = hold(&shop, "ann", &[("A", 1)]).await;
    let bodiless = format!("/v1/orders/{}/cancel", text(&cancelled["id"]));
    post_raw(&shop, &bodiless, "").await.expect(200);
    let confirmed = purchase(&shop, "ann", &[("A", 1)]).await;
    let refunded = purchase(&shop, "ann", &[("A", 1)]).await;
    shop.refund(&refunded, "key", json!({"restock": true})).await.expect(200);

    for (order, status, refused) in [
        (held, "held", &["refund"][..]),
        (cancelled, "cancelled", &["extend", "refund"]),
        (expired, "expired", &["extend", "refund"]),
        (confirmed, "confirmed", &["extend", "cancel"]),
        (refunded, "refunded", &["extend", "cancel", "refund"]),
    ] {
        let before = shop.reread(&order).await;
        for action in refused {
            let answer = match *action {
                "extend" => extend(&shop, &order, 900).await,
                "cancel" => shop.cancel(&order).await,
                _ => shop.refund(&order, "again", json!({"restock": true})).await,
            };
            assert_eq!(answer.refused(409, "invalid_transition")["order_status"], status);
        }
        assert_eq!(shop.reread(&order).await, before);
        if matches!(status, "cancelled" | "expired") {
            assert!(includes(&shop.cancel(&order).await.expect(200), &before));
        }
    }
    assert_eq!(shop.counts("A").await, [8, 1, 1]);
    shop.assert_audit_is_clean().await;
}

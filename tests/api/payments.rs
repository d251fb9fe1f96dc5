//! Confirming, late or not, and the payments that buy nothing.

use futures_util::{StreamExt, future::join_all, stream};

use super::*;

/// Requires the verdict both times that the payment is reported.
async fn assert_due(shop: &Client, order: &Value, reason: &str) {
    for _ in 0..2 {
        assert_eq!(shop.pay(order, reason).await.refused(409, "refund_due")["reason"], reason);
    }
}

#[tokio::test]
async fn the_held_price_stands_and_a_wrong_amount_records_nothing() {
    let shop = shop_with(5, json!({"price": usd(500)})).await;
    let order = hold(&shop, "ann", &[("A", 2)]).await;
    edit_item(&shop, "A", json!({"price": usd(900)})).await.expect(200);
    let pay = |amount| {
        shop.act(&order, "confirm", json!({"payment_reference": "pi_1", "amount": amount}))
    };
    for wrong in [usd(1800), usd(999), json!({"amount": 1000, "currency": "EUR"})] {
        pay(wrong).await.refused(422, "amount_mismatch");
    }
    shop.act(&order, "confirm", json!({"amount": usd(1000)})).await.invalid("payment_reference");
    assert_eq!(shop.reread(&order).await, order);

    let paid = pay(json!({"amount": 1000, "currency": "usd"})).await.expect(200);
    assert_eq!((text(&paid["status"]), &paid["total"]), ("confirmed", &usd(1000)));
    assert_eq!(paid["confirmed_at"], paid["payments"][0]["created_at"]);
    assert_eq!(shop.reread(&order).await, paid);
    assert_eq!(hold(&shop, "bob", &[("A", 1)]).await["total"], usd(900));
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn one_reference_sent_many_times_at_once_moves_stock_once() {
    let shop = shop_with(5, json!({})).await;
    let replicas: [&Client; 2] = [&shop, &shop.replica()];
    let order = hold(&shop, "ann", &[("A", 2)]).await;
    let answers = join_all((0..10).map(|n| replicas[n % 2].pay(&order, "pi_1"))).await;
    assert_eq!(count_of(&answers, 200), 10);
    assert_eq!(shop.counts("A").await, [3, 0, 2]);

    let refunded = shop.refund(&order, "key", json!({"restock": true})).await.expect(200);
    assert_eq!(shop.pay(&order, "pi_1").await.expect(200), refunded);
    assert_eq!(refunded["payments"].as_array().unwrap().len(), 1);
    assert_eq!(shop.counts("A").await, [5, 0, 0]);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_reference_buys_one_order_even_when_several_claim_it_at_once() {
    let shop = Shop::open().await;
    let mut orders = Vec::new();
    for sku in ["A", "B", "C", "D", "E", "F"] {
        shop.add_item(sku, 1, json!({})).await;
        orders.push(hold(&shop, "ann", &[(sku, 1)]).await);
    }
    let answers = join_all(orders.iter().map(|order| shop.pay(order, "pi_1"))).await;
    assert_eq!(count_of(&answers, 200), 1);
    for (answer, order) in
        answers.into_iter().zip(orders).filter(|(answer, _)| answer.status != 200)
    {
        answer.refused(409, "payment_reference_used");
        assert_eq!(shop.reread(&order).await, order);
    }
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_late_payment_takes_free_stock_again_even_after_the_sale() {
    let shop = Shop::open().await;
    shop.add_sale("drop", json!({"ends_at": from_now(300)})).await;
    shop.add_item("A", 2, json!({"sale": "drop"})).await;
    let order = hold(&shop, "ann", &[("A", 2)]).await;
    shop.database.pass_time(86_400).await;
    assert_eq!(shop.counts("A").await, [2, 0, 0]);
    assert_eq!(shop.pay(&order, "pi_1").await.expect(200)["status"], "confirmed");
    assert_eq!(shop.counts("A").await, [0, 0, 2]);
    assert!(shop.list("/v1/refunds-due").await.is_empty());
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_payment_that_buys_nothing_is_due_until_it_is_settled() {
    let shop = shop_with(9, json!({"price": usd(500)})).await;
    shop.add_sale("next", json!({})).await;
    for sku in ["GONE", "MOVED"] {
        shop.add_item(sku, 1, json!({})).await;
    }
    let old = hold(&shop, "ann", &[("A", 1)]).await;
    let gone = hold(&shop, "ann", &[("A", 1), ("GONE", 1)]).await;
    let moved = hold(&shop, "ann", &[("MOVED", 1)]).await;
    let cancelled = shop.cancel(&hold(&shop, "ann", &[("A", 1)]).await).await.expect(200);
    let paid = purchase(&shop, "ann", &[("A", 1)]).await;
    shop.database.pass_time(600).await;
    let rival = hold(&shop, "bob", &[("GONE", 1)]).await;
    edit_item(&shop, "MOVED", json!({"sale": "next"})).await.expect(200);

    assert_due(&shop, &gone, "no_stock").await;
    shop.cancel(&rival).await.expect(200);
    assert_due(&shop, &gone, "no_stock").await;
    assert_due(&shop, &moved, "sale_changed").await;
    assert_due(&shop, &cancelled, "cancelled").await;
    assert_due(&shop, &paid, "already_paid").await;
    shop.database.pass_time(86_400).await;
    assert_due(&shop, &old, "too_late").await;
    assert_eq!(shop.counts("A").await, [8, 0, 1]);

    let due = shop.list("/v1/refunds-due?limit=2").await;
    let reasons = json!(["no_stock", "sale_changed", "cancelled", "already_paid", "too_late"]);
    assert_eq!(each(&due, "reason"), reasons);
    assert_eq!((&due[4]["order_id"], &due[4]["amount"]), (&old["id"], &usd(500)));
    let settled = settle(&shop, &due[0], json!({"reference": "re_1"})).await.expect(200);
    assert_eq!(settled["settlement_reference"], "re_1");
    assert_eq!(settled["already_settled"], false);
    let second = settle(&shop, &due[0], json!({"reference": "re_2"})).await.expect(200);
    assert_eq!(second, with(settled, json!({"already_settled": true})));
    assert_due(&shop, &gone, "no_stock").await;
    assert_eq!(shop.list("/v1/refunds-due").await, due[1..]);
    settle(&shop, &paid["payments"][0], json!({})).await.refused(404, "not_found");
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn each_of_a_thousand_payments_at_the_deadline_has_stock_or_a_refund_due() {
    let shop = shop_with(1000, json!({})).await;
    let replicas: [&Client; 2] = [&shop, &shop.replica()];
    let held = shop.place_all((0..1000).map(|n| cart(&format!("buyer-{n}"), &[("A", 1)]))).await;
    shop.database.backdate(600).await;

    // The payments race the expiry, and newcomers race them for whatever it frees.
    let pay = async |(n, result): (usize, &Value)| {
        replicas[n % 2].pay(&result["order"], &format!("pi_{n}")).await
    };
    let payments = stream::iter(held.iter().enumerate()).map(pay).buffered(64).collect::<Vec<_>>();
    let newcomers = async {
        let mut won = 0;
        for _ in 0..20 {
            let results = shop.place_all(vec![cart("newcomer", &[("A", 1)]); 20]).await;
            won += results.iter().filter(|result| result["status"] == 201).count();
        }
        won
    };
    let (answers, won) = tokio::join!(payments, newcomers);

    let sold = count_of(&answers, 200);
    assert_eq!(answers.iter().filter(|answer| answer.code() == "refund_due").count(), 1000 - sold);
    assert_eq!(shop.list("/v1/refunds-due").await.len(), 1000 - sold);
    assert_eq!(shop.counts("A").await, [0, won as i64, sold as i64]);
    shop.assert_audit_is_clean().await;
}

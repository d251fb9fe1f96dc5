//! Buyer limits.

use futures_util::future::join_all;

use super::*;

/// Requires that ann may take exactly `room` more of `sku`, and leaves her as she was.
async fn assert_room(shop: &Client, sku: &str, room: i64) {
    let over = shop.place(&new_key(), cart("ann", &[(sku, room + 1)])).await;
    over.refused(409, "buyer_limit_reached");
    if room > 0 {
        shop.cancel(&hold(shop, "ann", &[(sku, room)]).await).await.expect(200);
    }
}

#[tokio::test]
async fn one_buyer_rushing_several_items_on_two_replicas_gets_the_sales_limit() {
    let shop = Shop::open().await;
    shop.add_sale("drop", json!({"per_buyer_limit": 2})).await;
    let skus = ["A", "B", "C", "D", "E"];
    for sku in skus {
        shop.add_item(sku, 50, json!({"sale": "drop"})).await;
    }
    let replicas: [&Client; 2] = [&shop, &shop.replica()];
    for buyer in ["ann", "bob", "cat"] {
        let answers = join_all((0..20).map(|n| replicas[n % 2].buy(buyer, skus[n % 5]))).await;
        let refused = answers.iter().filter(|answer| answer.code() == "buyer_limit_reached");
        assert_eq!((count_of(&answers, 201), refused.count()), (2, 18));
    }
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_limit_counts_earlier_orders_but_only_those_of_the_same_sale() {
    let shop = shop_with(100, json!({})).await;
    purchase(&shop, "ann", &[("A", 2)]).await;
    edit_item(&shop, "A", json!({"per_buyer_limit": 3})).await.expect(200);
    assert_room(&shop, "A", 1).await;

    for sale in ["may", "june"] {
        shop.add_sale(sale, json!({})).await;
        edit_item(&shop, "A", json!({"sale": sale})).await.expect(200);
        purchase(&shop, "ann", &[("A", 3)]).await;
        assert_room(&shop, "A", 0).await;
    }
    edit_item(&shop, "A", json!({"sale": null})).await.expect(200);
    assert_room(&shop, "A", 1).await;
    shop.assert_audit_is_clean().await;
}

/// Takes ann, who has no units yet, through all that can change her count.
async fn limits_follow_every_change(earlier_orders: usize) -> Shop {
    let shop = Shop::open().await;
    shop.add_sale("drop", json!({"per_buyer_limit": 15})).await;
    shop.add_item("A", 100, json!({"sale": "drop", "per_buyer_limit": 10})).await;
    shop.add_item("B", 100, json!({"sale": "drop"})).await;
    for _ in 0..earlier_orders {
        shop.cancel(&hold(&shop, "ann", &[("A", 1)]).await).await.expect(200);
    }
    let has = async |units: i64| {
        assert_room(&shop, "A", 10 - units).await;
        assert_room(&shop, "B", 15 - units).await;
    };
    let paid = purchase(&shop, "ann", &[("A", 4)]).await;
    let late = hold(&shop, "ann", &[("A", 3)]).await;
    let too_late = hold(&shop, "ann", &[("A", 3)]).await;
    has(10).await;
    shop.database.pass_time(600).await;
    has(4).await;
    for (restock, units) in [(false, 4), (true, 3)] {
        let refund = json!({"restock": restock, "lines": [{"sku": "A", "quantity": 1}]});
        shop.refund(&paid, &new_key(), refund).await.expect(200);
        has(units).await;
    }
    shop.pay(&late, "pi_late").await.expect(200);
    has(6).await;

    edit_item(&shop, "A", json!({"per_buyer_limit": null})).await.expect(200);
    hold(&shop, "ann", &[("A", 2)]).await;
    edit_item(&shop, "A", json!({"per_buyer_limit": 10})).await.expect(200);
    let due = shop.pay(&too_late, "pi_too_late").await.refused(409, "refund_due");
    assert_eq!(due["reason"], "buyer_limit_reached");
    has(8).await;
    shop.assert_audit_is_clean().await;
    shop
}

#[tokio::test]
async fn a_limit_counts_the_units_that_have_not_gone_back_to_stock() {
    limits_follow_every_change(0).await;
}

#[tokio::test]
async fn a_buyer_with_a_running_tally_keeps_exact_limits() {
    let shop = limits_follow_every_change(40).await;
    let tallies = "SELECT count(*) FROM stockade.tallies WHERE buyer = 'ann' AND units = 8";
    assert_eq!(shop.database.number(tallies).await, 2);
}

#[tokio::test]
async fn a_tally_that_starts_during_a_rush_on_two_replicas_is_exact() {
    let shop = shop_with(1000, json!({"per_buyer_limit": 60})).await;
    let replicas: [&Client; 2] = [&shop, &shop.replica()];
    let shopper = async |n: usize| {
        for turn in 0..20 {
            let answer = replicas[n % 2].buy("ann", "A").await;
            if answer.status == 201 && turn < 5 {
                replicas[turn % 2].cancel(&answer.body).await.expect(200);
            }
        }
    };
    join_all((0..8).map(shopper)).await;
    assert_eq!(shop.counts("A").await, [940, 60, 0]);
    assert_eq!(shop.database.number("SELECT units FROM stockade.tallies").await, 60);
    shop.assert_audit_is_clean().await;
}

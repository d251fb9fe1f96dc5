//! A replica decides on the stock as it last saw it. Whatever another replica has done since, the
//! answer is the one that the database's state calls for.

use crate::harness::{Client, Shop, Value, cart, json, new_key, with};

/// Orders for new buyers, after which the replica would decide the next from memory.
async fn warm(replica: &Client, sku: &str) {
    for _ in 0..3 {
        replica.buy(&new_key(), sku).await.expect(201);
    }
}

#[tokio::test]
async fn what_another_replica_changed_is_never_overlooked() {
    let shop = Shop::open().await;
    let other = shop.replica();
    let price = |amount: i64| json!({"price": {"amount": amount, "currency": "EUR"}});
    let open = async |name: &str| {
        shop.add_sale(name, json!({"per_buyer_limit": 1})).await;
        shop.add_item(name, 5, with(price(100), json!({"sale": name}))).await;
        warm(&shop, name).await;
    };
    let edit = async |what: &str, name: &str, patch: Value| {
        other.patch(&format!("/v1/admin/{what}/{name}"), patch).await.expect(200);
    };

    open("price").await;
    edit("items", "price", price(200)).await;
    assert_eq!(shop.buy(&new_key(), "price").await.expect(201)["total"]["amount"], 200);

    open("pause").await;
    edit("sales", "pause", json!({"paused": true})).await;
    shop.buy(&new_key(), "pause").await.refused(409, "sale_paused");

    open("stock").await;
    for _ in 0..2 {
        other.buy(&new_key(), "stock").await.expect(201);
    }
    shop.buy(&new_key(), "stock").await.refused(409, "all_held");

    open("capacity").await;
    edit("sales", "capacity", json!({"capacity": 5})).await;
    other.restock("capacity", "key", json!({"quantity": 50})).await.expect(200);
    shop.buy(&new_key(), "capacity").await.expect(201);
    other.buy(&new_key(), "capacity").await.expect(201);
    shop.buy(&new_key(), "capacity").await.refused(409, "all_held");

    open("limit").await;
    other.buy("ann", "limit").await.expect(201);
    shop.buy("ann", "limit").await.refused(409, "buyer_limit_reached");

    open("key").await;
    let first = other.place("key", cart("bob", &[("key", 1)])).await.expect(201);
    assert_eq!(shop.place("key", cart("bob", &[("key", 1)])).await.expect(201), first);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn orders_one_after_another_have_rising_times_and_none_is_past_the_sales_end() {
    let shop = Shop::open().await;
    let replicas: [&Client; 2] = [&shop, &shop.replica()];
    shop.add_sale("drop", json!({})).await;
    shop.add_item("shoe", 1_000_000, json!({"sale": "drop"})).await;
    let ends_at = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(1);
    shop.patch("/v1/admin/sales/drop", json!({"ends_at": ends_at})).await.expect(200);

    let mut last = jiff::Timestamp::MIN;
    for replica in replicas.iter().cycle() {
        let asked_at = jiff::Timestamp::now();
        let answer = replica.buy(&new_key(), "shoe").await;
        if answer.code() == "sale_ended" {
            break;
        }
        let created_at = answer.expect(201)["created_at"].as_str().unwrap().parse().unwrap();
        assert!(last < created_at && created_at.max(asked_at) < ends_at, "{last} {created_at}");
        last = created_at;
    }
}

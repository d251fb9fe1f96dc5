//! Test sales, which stay out of sight and can be deleted.

use super::*;

const LISTS: [&str; 5] = ["sales", "items", "orders", "refunds-due", "events"];

/// Leaves something in every list.
async fn run_sale(shop: &Client, name: &str, test: bool) -> Value {
    shop.add_sale(name, json!({"test": test, "per_buyer_limit": 99})).await;
    shop.add_item(name, 50, json!({"sale": name})).await;
    shop.restock(name, "key", json!({"quantity": 1})).await.expect(200);
    shop.place_all(vec![cart("ann", &[(name, 1)]); 20]).await;
    let order = shop.place(name, cart("ann", &[(name, 1)])).await.expect(201);
    shop.pay(&order, &format!("{name}-1")).await.expect(200);
    shop.pay(&order, &format!("{name}-2")).await.refused(409, "refund_due");
    shop.refund(&order, "key", json!({"restock": true})).await.expect(200)
}

async fn lengths(shop: &Client, query: &str) -> Vec<usize> {
    let length = async |list| shop.list(&format!("/v1/{list}?{query}")).await.len();
    futures_util::future::join_all(LISTS.map(length)).await
}

#[tokio::test]
async fn a_test_sale_is_hidden_unless_asked_for_and_can_be_deleted_and_run_again() {
    let shop = Shop::open().await;
    run_sale(&shop, "real", false).await;
    let real = lengths(&shop, "limit=10").await;
    assert_eq!(real, [1, 1, 21, 1, 26]);
    for _ in 0..2 {
        let order = run_sale(&shop, "trial", true).await;
        assert_eq!(lengths(&shop, "limit=10").await, real);
        assert_eq!(lengths(&shop, "test=true").await, [2, 2, 42, 2, 52]);
        assert_eq!(shop.list("/v1/orders?buyer=ann").await.len(), 21);
        assert_eq!(shop.list("/v1/orders?sale=trial").await[0], order);
        shop.assert_audit_is_clean().await;

        shop.delete("/v1/admin/sales/trial").await.expect(204);
        assert_eq!(lengths(&shop, "test=true").await, real);
        shop.cancel(&order).await.refused(404, "not_found");
        shop.buy("ann", "trial").await.refused(422, "unknown_sku");
        shop.assert_audit_is_clean().await;
    }
}

#[tokio::test]
async fn deleting_cannot_reach_real_orders() {
    let shop = Shop::open().await;
    run_sale(&shop, "real", false).await;
    run_sale(&shop, "trial", true).await;
    shop.delete("/v1/admin/sales/real").await.refused(409, "invalid_transition");
    for (sku, sale) in [("real", Some("trial")), ("trial", Some("real")), ("trial", None)] {
        edit_item(&shop, sku, json!({"sale": sale})).await.invalid("sale");
    }
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_test_sale_deleted_under_load_leaves_nothing_behind() {
    let shop = Shop::open().await;
    shop.add_sale("trial", json!({"test": true})).await;
    shop.add_item("A", 1_000_000, json!({"sale": "trial"})).await;
    let shopper = async |_| loop {
        let answer = shop.buy("ann", "A").await;
        if answer.status != 201 {
            break answer.refused(422, "unknown_sku");
        }
    };
    let delete = async {
        eventually("orders", async || (shop.counts("A").await[1] > 50).then_some(())).await;
        shop.delete("/v1/admin/sales/trial").await.expect(204)
    };
    tokio::join!(futures_util::future::join_all((0..8).map(shopper)), delete);
    assert_eq!(lengths(&shop, "test=true").await, [0; 5]);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn publishing_every_table_for_logical_replication_stops_nothing() {
    let shop = Shop::open().await;
    shop.database.execute("CREATE PUBLICATION everything FOR ALL TABLES").await;
    run_sale(&shop, "real", false).await;
    run_sale(&shop, "rehearsal", true).await;
    shop.delete("/v1/admin/sales/rehearsal").await.expect(204);
    assert_eq!(lengths(&shop, "limit=10").await, [1, 1, 21, 1, 26]);
    let anonymous = "SELECT count(*) FROM pg_class c
                     WHERE relnamespace = 'stockade'::regnamespace AND relkind = 'r'
                       AND relreplident = 'd'
                       AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)";
    assert_eq!(shop.database.number(anonymous).await, 0);
}

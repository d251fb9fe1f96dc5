//! Something slow holds up only what it concerns. What is in the way here stays there until the
//! other requests have their answers, so no test depends on how fast those are.

use futures_util::{StreamExt, future::join_all, stream::FuturesUnordered};

use super::{cluster::until_counted, metrics::until_metric};
use crate::harness::{Answer, SHOP, Shop, cart, connect, eventually, json, new_key, with};

const ONE_WRITER: [(&str, &str); 1] = [("STOCKADE_DATABASE__WRITERS", "1")];
const WAITING: &str = "SELECT count(*) FROM pg_stat_activity
                       WHERE datname = current_database() AND wait_event_type = 'Lock'";

/// Two sales with one writer, each with an item of its own name.
async fn two_sales() -> Shop {
    let shop = Shop::open_with(&ONE_WRITER).await;
    for name in ["stuck", "free"] {
        shop.add_sale(name, json!({})).await;
        shop.add_item(name, 1000, json!({"sale": name})).await;
    }
    shop
}

async fn the_free_sale_goes_on(shop: &Shop) {
    let order = shop.buy("ann", "free").await.expect(201);
    shop.pay(&order, &new_key()).await.expect(200);
    shop.restock("free", &new_key(), json!({"quantity": 1})).await.expect(200);
    shop.patch("/v1/admin/sales/free", json!({"name": new_key()})).await.expect(200);
    shop.get("/readyz").await.expect(200);
}

#[tokio::test]
async fn a_lock_that_someone_keeps_holds_up_only_the_commands_that_need_it() {
    let shop = two_sales().await;
    let blocker = connect(&shop.database.url).await;
    for lock in [
        "SELECT FROM stockade.items WHERE sku = 'stuck' FOR UPDATE",
        "UPDATE stockade.sales SET name = 'Locked' WHERE id = 'stuck'",
        "SELECT pg_advisory_xact_lock(1937010540, hashtext('stuck'))",
    ] {
        let held = shop.buy("bob", "stuck").await.expect(201);
        blocker.batch_execute(&format!("BEGIN; {lock}")).await.unwrap();
        let reference = new_key();
        let stuck = async {
            let orders = join_all(["cat", "dan", "eve"].map(|buyer| shop.buy(buyer, "stuck")));
            let edits = join_all(
                (0..3).map(|_| shop.patch("/v1/admin/sales/stuck", json!({"name": "New"}))),
            );
            tokio::join!(orders, edits, shop.pay(&held, &reference))
        };
        let meanwhile = async {
            until_metric(&shop, "stockade_waiting_orders 3").await;
            the_free_sale_goes_on(&shop).await;
            blocker.batch_execute("COMMIT").await.unwrap();
        };
        let ((orders, edits, payment), ()) = tokio::join!(stuck, meanwhile);
        orders.into_iter().for_each(|answer| drop(answer.expect(201)));
        edits.into_iter().chain([payment]).for_each(|answer| drop(answer.expect(200)));
    }
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_crowd_for_a_locked_item_cannot_take_every_place_in_line() {
    let shop = Shop::open_with(&[ONE_WRITER[0], ("STOCKADE_LIMITS__WAITING_ORDERS", "200")]).await;
    for sku in ["stuck", "free"] {
        shop.add_item(sku, 3, json!({})).await;
    }
    let blocker = connect(&shop.database.url).await;
    blocker
        .batch_execute("BEGIN; SELECT FROM stockade.items WHERE sku = 'stuck' FOR UPDATE")
        .await
        .unwrap();
    // Carts wait in the line of their first item, which is not the one that is locked.
    let carts: [&[_]; 2] = [&[("stuck", 1)], &[("free", 1), ("stuck", 1)]];
    let order = async |n: usize| shop.place("key", cart(&n.to_string(), carts[n % 2])).await;
    let mut crowd: FuturesUnordered<_> = (0..120).map(order).collect();
    for _ in 0..70 {
        crowd.next().await.unwrap().refused(503, "unavailable");
    }
    shop.buy("ann", "free").await.expect(201);
    blocker.batch_execute("COMMIT").await.unwrap();
    let answers: Vec<_> = crowd.collect().await;
    assert_eq!(answers.iter().filter(|answer| answer.status == 201).count(), 3);
}

#[tokio::test]
async fn a_locked_item_or_order_keeps_no_other_hold_from_expiring() {
    let shop = two_sales().await;
    shop.buy("ann", "stuck").await.expect(201);
    let locked = shop.buy("bob", "free").await.expect(201);
    let lapsing = shop.buy("cat", "free").await.expect(201);
    shop.database.backdate(598).await;
    let blocker = connect(&shop.database.url).await;
    let locks = "BEGIN; SELECT FROM stockade.items WHERE sku = 'stuck' FOR UPDATE;
                 SELECT FROM stockade.orders WHERE buyer = 'bob' FOR UPDATE";
    blocker.batch_execute(locks).await.unwrap();

    let is_expired = async |order| (shop.reread(order).await["status"] == "expired").then_some(());
    eventually("the free hold expires", async || is_expired(&lapsing).await).await;
    the_free_sale_goes_on(&shop).await;
    blocker.batch_execute("COMMIT").await.unwrap();
    eventually("the locked hold expires", async || is_expired(&locked).await).await;
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn an_import_holds_up_only_its_own_items() {
    let shop = two_sales().await;
    let blocker = connect(&shop.database.url).await;
    // Stalls it for longer than it would wait for a lock, with all of its own locks taken.
    let stall = "
        CREATE TABLE public.gate ();
        CREATE FUNCTION public.stall() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            WHILE NOT EXISTS (SELECT FROM public.gate) LOOP PERFORM pg_sleep(0.01); END LOOP;
            RETURN NEW;
        END $$;
        CREATE TRIGGER stall BEFORE INSERT ON stockade.imports FOR EACH ROW EXECUTE FUNCTION public.stall()";
    blocker.batch_execute(stall).await.unwrap();
    let import =
        json!({"counts": "add", "items": [{"sku": "stuck", "quantity": 5}, {"sku": "new"}]});
    let meanwhile = async {
        let stalled = "SELECT count(*) FROM pg_stat_activity
                       WHERE datname = current_database() AND wait_event = 'PgSleep'";
        until_counted(&shop.database, stalled).await;
        let others = async {
            until_metric(&shop, "stockade_waiting_orders 1").await;
            the_free_sale_goes_on(&shop).await;
            blocker.batch_execute("INSERT INTO public.gate DEFAULT VALUES").await.unwrap();
        };
        tokio::join!(shop.buy("bob", "stuck"), others).0.expect(201);
    };
    let (report, ()) =
        tokio::join!(Answer::to(shop.keyed("/v1/admin/import", "key", &import)), meanwhile);
    assert_eq!(report.expect(200)["applied"], true);
    assert_eq!(shop.counts("stuck").await, [1004, 1, 0]);
}

#[tokio::test]
async fn a_buyer_with_very_many_orders_is_summed_once_and_then_refused_from_a_tally() {
    let shop = Shop::open().await;
    shop.add_item("many", 1200, json!({})).await;
    shop.add_item("gone", 0, json!({"per_buyer_limit": 1})).await;
    let order = with(cart("box-office", &[("many", 1)]), json!({"confirm": true}));
    shop.place_all(vec![order; 1100]).await;
    shop.patch("/v1/admin/items/many", json!({"per_buyer_limit": 1101})).await.expect(200);

    shop.buy("box-office", "gone").await.refused(409, "sold_out");
    shop.buy("box-office", "many").await.expect(201);
    assert_eq!(shop.database.number("SELECT sum(units)::bigint FROM stockade.tallies").await, 1101);
    // Summing again would take the item's lock.
    let blocker = connect(&shop.database.url).await;
    blocker
        .batch_execute("BEGIN; SELECT FROM stockade.items WHERE sku = 'gone' FOR UPDATE")
        .await
        .unwrap();
    shop.buy("box-office", "gone").await.refused(409, "sold_out");
    shop.buy("box-office", "many").await.refused(409, "buyer_limit_reached");
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_crowd_that_reads_its_orders_shares_queries_and_leaves_operators_theirs() {
    let shop = two_sales().await;
    let order = shop.buy("ann", "free").await.expect(201);
    let (caller, blocker) = (shop.with_token(SHOP), connect(&shop.database.url).await);
    blocker.batch_execute("BEGIN; LOCK stockade.refunds").await.unwrap();
    let crowd = join_all((0..200).map(|_| caller.reread(&order)));
    let lists = join_all((0..3).map(|_| caller.get("/v1/orders")));
    let meanwhile = async {
        let is_full = async || (shop.database.number(WAITING).await >= 3).then_some(());
        eventually("the shop's connections are all in use", is_full).await;
        shop.get("/v1/items").await.expect(200);
        shop.get("/v1/admin/items/free/history").await.expect(200);
        blocker.batch_execute("COMMIT").await.unwrap();
    };
    let (read, ..) = tokio::join!(crowd, lists, meanwhile);
    assert!(read.iter().all(|read| *read == order));
    caller.get(&format!("/v1/orders/{}", new_key())).await.refused(404, "not_found");
}

#[tokio::test]
async fn an_abandoned_audit_stops_and_two_never_run_at_once() {
    let shop = two_sales().await;
    let blocker = connect(&shop.database.url).await;
    blocker.batch_execute("BEGIN; LOCK stockade.tallies").await.unwrap();
    let auditing = format!("{WAITING} AND query LIKE '%Recomputes every count%'");
    for _ in 0..3 {
        tokio::select! {
            _ = join_all((0..5).map(|_| shop.get("/v1/admin/audit"))) => panic!("the audit ended"),
            () = until_counted(&shop.database, &auditing) => {}
        }
        assert!(shop.database.number(&auditing).await <= 1);
    }
    let has_stopped = async || (shop.database.number(&auditing).await == 0).then_some(());
    eventually("the abandoned audit stops", has_stopped).await;
    blocker.batch_execute("COMMIT").await.unwrap();
    shop.assert_audit_is_clean().await;
}

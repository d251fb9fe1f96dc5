//! More than a replica can take, and clients that dawdle.

use std::cell::Cell;

use futures_util::future::join_all;
use tokio::io::AsyncWriteExt;

use super::{
    cluster::before_insert,
    metrics::until_metric,
    proxy::{Fate, Point, Proxy},
    shutdown::{rest_of, send_raw},
};
use crate::harness::{ADMIN, Database, Server, Shop, cart, eventually, json, new_key};

/// Room for twenty of the carts below.
const SMALL_ROOM: (&str, &str) = ("STOCKADE_LIMITS__WAITING_ORDERS", "200");
const SKUS: [&str; 10] = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"];

async fn stock_up(server: &Server) {
    server.add_sale("drop", json!({})).await;
    for sku in SKUS {
        server.add_item(sku, 1_000_000, json!({"sale": "drop"})).await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_full_replica_refuses_orders_without_waiting_for_the_database() {
    let database = Database::fresh().await;
    let proxy = Proxy::before(&database.url).await;
    let server = Server::start(&proxy.url, &[SMALL_ROOM]);
    stock_up(&server).await;
    let order = async || server.place(&new_key(), cart("ann", &SKUS.map(|sku| (sku, 1)))).await;

    let caught = proxy.catch(Point::Commit);
    let (admitted, ()) = tokio::join!(join_all((0..20).map(|_| order())), async {
        let caught = caught.await;
        until_metric(&server, "stockade_waiting_orders 200").await;
        let answer = order().await;
        assert_eq!(answer.header("retry-after"), Some("1"));
        answer.refused(503, "overloaded");
        caught.then(Fate::Resume);
    });
    admitted.into_iter().for_each(|answer| drop(answer.expect(201)));
    order().await.expect(201);
    assert_eq!(server.counts("a").await[1], 21);
}

#[tokio::test]
async fn a_flood_of_orders_leaves_room_for_payments_operators_and_probes() {
    let shop = Shop::open_with(&[SMALL_ROOM]).await;
    stock_up(&shop.server).await;
    let held = shop.buy("ann", "a").await.expect(201);
    before_insert(&shop.database, "STATEMENT", "PERFORM pg_sleep(0.2)").await;

    let (placed, shed) = (Cell::new(0), Cell::new(0));
    let flood = async || {
        loop {
            let answer = shop.place(&new_key(), cart("bob", &SKUS.map(|sku| (sku, 1)))).await;
            match (answer.status, answer.code()) {
                (201, _) => placed.update(|count| count + 1),
                (503, "overloaded") => shed.update(|count| count + 1),
                (409, "sale_paused") => return,
                _ => panic!("{}", answer.text),
            }
        }
    };
    let others = async {
        eventually("orders are shed", async || (shed.get() > 100).then_some(())).await;
        shop.act(&held, "confirm", json!({"payment_reference": "paid"})).await.expect(200);
        shop.restock("a", "more", json!({"quantity": 1})).await.expect(200);
        for path in ["/healthz", "/readyz", "/metrics", "/v1/items/a"] {
            shop.get(path).await.expect(200);
        }
        shop.patch("/v1/admin/sales/drop", json!({"paused": true})).await.expect(200);
    };
    tokio::join!(join_all((0..30).map(|_| flood())), others);
    assert_eq!(shop.counts("j").await[1], placed.get(), "a shed order takes nothing");
}

#[tokio::test]
async fn requests_that_never_finish_arriving_are_cut_off() {
    let shop = Shop::open_with(&[("STOCKADE_SERVER__REQUEST_TIMEOUT_SECONDS", "1")]).await;
    let head = format!(
        "POST /v1/orders HTTP/1.1\r\nHost: shop\r\nAuthorization: Bearer {ADMIN}\r\n\
         Idempotency-Key: k\r\nContent-Type: application/json\r\nContent-Length: 5000\r\n"
    );
    let cases = [
        ("", ""),
        (&format!("{head}X-Slow: "), "x"),
        (&format!("GET /healthz HTTP/1.1\r\nHost: shop\r\n\r\n{head}X-Slow: "), "x"),
        (&format!("{head}\r\n{{"), " "),
    ];
    let dawdle = async |(start, drip): (&str, &str)| {
        let stream = send_raw(&shop, start).await.into_std().unwrap();
        let [mut dripping, reading] = [stream.try_clone().unwrap(), stream]
            .map(|half| tokio::net::TcpStream::from_std(half).unwrap());
        let drip = async {
            loop {
                tokio::time::sleep(std::time::Duration::from_millis(300)).await;
                dripping.write_all(drip.as_bytes()).await.ok();
            }
        };
        tokio::select! {
            text = rest_of(reading) => assert!(text.contains("HTTP/1.1 408"), "{start}: {text}"),
            () = drip => {}
        }
    };
    join_all(cases.map(dawdle)).await;
}

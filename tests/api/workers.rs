//! A lone HTTP worker hosts the actors, and several share a thread apart. The number of cores
//! picks one of the two for every other test.

use futures_util::future::join_all;
use nix::sys::signal::Signal;

use crate::harness::*;

#[tokio::test]
async fn any_number_of_workers_sells_exactly_the_stock_and_stops_cleanly() {
    for workers in ["1", "3"] {
        let mut shop = Shop::open_with(&[("STOCKADE_SERVER__WORKERS", workers)]).await;
        shop.add_item("SHOE", 20, json!({"per_buyer_limit": 1})).await;
        let buyers: Vec<_> = (0..120).map(|number| format!("buyer-{}", number / 2)).collect();
        let answers = join_all(buyers.iter().map(|buyer| shop.buy(buyer, "SHOE"))).await;
        let count = |status| answers.iter().filter(|answer| answer.status == status).count();
        assert_eq!([count(201), count(409)], [20, 100]);
        shop.assert_audit_is_clean().await;

        shop.server.process.signal(Signal::SIGTERM);
        assert!(eventually("its exit", async || shop.server.process.exit_status()).await.success());
    }
}

//! Whether the figures can be trusted: when the server stalls, restarts or has siblings.

use nix::sys::signal::Signal;
use stockade::cli::local::Redis;

use super::page::Page;
use crate::harness::*;

#[tokio::test]
async fn stale_figures_are_marked_until_the_server_answers_again() {
    let mut shop = Shop::open().await;
    shop.add_item("CAP", 7, json!({})).await;
    let page = Page::signed_in(&shop.url, ADMIN).await;
    page.sees("#freshness", "Live").await;

    shop.server.process.signal(Signal::SIGSTOP);
    page.sees("#stale", "These figures are stale: last updated at").await;
    page.sees("#freshness", "Stale").await;
    page.sees_stock(["7", "0", "0"]).await;
    shop.server.process.signal(Signal::SIGCONT);
    page.sees("#freshness", "Live").await;
    page.until("return document.querySelector('#stale').innerText", json!("")).await;

    let Shop { server, database } = shop;
    let address = server.url.trim_start_matches("http://").to_owned();
    drop(server);
    page.sees("#stale", "The server did not answer").await;
    let rotated = [("STOCKADE_LISTEN", &*address), ("STOCKADE_ADMIN_TOKEN", "a-new-admin-token")];
    let _server = Server::start(&database.url, &rotated);
    page.sees("#sign-in-error", "no longer accepted").await;
}

#[tokio::test]
async fn rates_are_one_replicas_when_replicas_alternate_or_restart() {
    let shop = Shop::open().await;
    let other = shop.replica();
    shop.add_item("CAP", 1000, json!({})).await;
    let buy = async |replica: &Client, orders| {
        for _ in 0..orders {
            replica.buy("c-1", "CAP").await.expect(201);
        }
        replica.get("/v1/admin/overview").await.expect(200)["replica"].clone()
    };
    // A poll every two seconds, by turns. Then the first replica restarts, and the second is gone.
    let mut polls = vec![(0, buy(&shop, 20).await), (2, buy(&other, 1).await)];
    polls.extend([(4, buy(&shop, 8).await), (6, buy(&other, 1).await), (8, buy(&shop, 4).await)]);
    let restarted = shop.replica();
    polls.extend([(30, buy(&restarted, 1).await), (32, buy(&restarted, 6).await)]);

    let page = Page::open(&shop.url).await;
    let chart = "return import('/admin/lib/traffic.js').then(({ record, traffic, rate, percentile }) =>
        arguments[0].map(([second, replica]) => {
            record(replica, 1e12 + second * 1000);
            const { intervals } = traffic();
            const ordered = (each) => 0 < percentile(each, 0.5) && percentile(each, 0.5) <= percentile(each, 0.99);
            return intervals.every(ordered) && intervals.map((each) => rate(each, 'ok'));
        }))";
    let rates = page.call(chart, vec![json!(polls)]).await.unwrap();
    assert_eq!(rates, json!([[], [], [2], [2], [2, 1], [], [3]]));
}

#[tokio::test]
async fn ten_thousand_items_are_searched_and_paged_by_the_server() {
    let shop = Shop::open().await;
    let stock = "INSERT INTO stockade.items (sku, folded_sku, name, total, available)
        SELECT 'SKU-' || n, 'sku-' || n, 'Poster ' || n, 2, 2 FROM generate_series(10000, 19999) n";
    shop.database.execute(stock).await;
    let page = Page::signed_in(&shop.url, ADMIN).await;
    page.sees_stock(["20,000", "0", "0"]).await;
    page.press("Items").await;
    page.sees(".pager", "1,000+ items").await;
    page.sees_rows(50).await;
    page.press("Next page").await;
    page.sees("tbody tr", "SKU-10050").await;
    assert_eq!(page.run("return scrollY > 1000").await, true, "paging keeps its place");
    page.fill("[name=search]", "poster 1999").await;
    page.sees_rows(10).await;
    page.sees(".pager", "10 items").await;
    page.fill("[name=search]", "poster 199").await;
    page.sees(".pager", "100 items").await;
    page.press("Next page").await;
    page.sees("tbody tr", "SKU-19950").await;
    page.sees(".pager", "100 items").await;

    page.press("Export CSV").await;
    page.submit("Saved items-").await;
    assert_eq!(page.downloaded("items-").await.lines().count(), 10_001);

    // The server cannot read the last page, so the download breaks off.
    page.press("Export CSV").await;
    let damage = "UPDATE stockade.items SET ends_at = 'infinity'
                  WHERE sku = (SELECT max(sku) FROM stockade.items)";
    shop.database.execute(damage).await;
    page.submit_in_vain("Nothing was saved, because the download broke off").await;
}

#[tokio::test]
async fn orders_committed_one_at_a_time_have_different_short_ids() {
    let shop = Shop::open().await;
    shop.add_item("A", 50, json!({})).await;
    for _ in 0..50 {
        shop.buy("ann", "A").await.expect(201);
    }
    let page = Page::signed_in(&shop.url, ADMIN).await;
    page.press("Orders").await;
    page.sees_rows(50).await;
    let labels = "[...document.querySelectorAll('tbody a.id')].map((link) => link.textContent)";
    page.until(&format!("return new Set({labels}).size"), json!(50)).await;
}

#[tokio::test]
async fn a_queued_sale_shows_its_waiting_room_and_stays_usable_without_redis() {
    let home = tempfile::tempdir().unwrap();
    let redis = Redis::launch(home.path(), &[]).unwrap();
    let secret = ("STOCKADE_BUYER_SECRET", "buyer-secret-for-tests");
    let shop = Shop::open_with(&[("REDIS_URL", &redis.url()), secret]).await;
    let settings = json!({"admission": "queue", "starts_at": "2099-01-01T00:00:00Z", "test": true});
    shop.add_sale("drop", settings).await;
    shop.add_item("CAP", 5, json!({"sale": "drop"})).await;
    for buyer in ["c-1", "c-2", "c-3"] {
        shop.post("/v1/sales/drop/queue", json!({"buyer": buyer})).await.expect(200);
    }
    let page = Page::signed_in(&shop.url, ADMIN).await;
    page.visit("sales/drop", "drop").await;
    page.sees("[data-key=Waiting] strong", "3").await;
    page.sees("[data-key=Admitted] strong", "0").await;

    drop(redis);
    page.sees("[data-key='Waiting room']", "cannot be read").await;
    page.sees_stock(["5", "0", "0"]).await;
    page.press("Delete").await;
    page.submit("Test sale deleted").await;
    page.sees("main", "No sales yet").await;
}

#[tokio::test]
async fn a_webhook_endpoint_that_falls_behind_is_shown() {
    // It takes connections and never answers.
    let receiver = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/hook", receiver.local_addr().unwrap());
    let secret = "whsec_c2lnbmluZy1zZWNyZXQtZm9yLXRoZS10ZXN0cw==";
    let shop =
        Shop::open_with(&[("STOCKADE_WEBHOOK_URL", &url), ("STOCKADE_WEBHOOK_SECRET", secret)])
            .await;
    shop.add_item("CAP", 2000, json!({})).await;
    shop.place_all(vec![cart("c-1", &[("CAP", 1)]); 2000]).await;
    let page = Page::signed_in(&shop.url, VIEWER).await;
    page.sees(".warnings", "events behind").await;
    page.click(".warning").await;
    page.sees("[data-key='Waiting to be sent']", "events, the oldest for").await;
}

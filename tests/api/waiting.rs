//! The bounds on requests that keep the server waiting, or ask it to wait.

use futures_util::stream::{self, FuturesUnordered, StreamExt};

use super::*;

const MOST_LONG_POLLS: usize = 256;

#[tokio::test]
async fn a_body_that_never_ends_is_answered_with_408_and_places_nothing() {
    let shop = Shop::open_with(&[("STOCKADE_SERVER__REQUEST_TIMEOUT_SECONDS", "2")]).await;
    shop.add_item("A", 1, json!({})).await;
    let order = Ok::<_, std::io::Error>(cart("ann", &[("A", 1)]).to_string());
    let body = reqwest::Body::wrap_stream(stream::iter([order]).chain(stream::pending()));
    post_raw(&shop, "/v1/orders", body).await.refused(408, "request_timeout");
    assert_eq!(shop.counts("A").await, [1, 0, 0]);
}

#[tokio::test]
async fn one_long_poll_too_many_is_turned_away_and_the_others_get_their_event() {
    let shop = shop_with(1, json!({})).await;
    let poll = |_| shop.get("/v1/events?after=1&wait=60");
    let mut polls: FuturesUnordered<_> = (0..=MOST_LONG_POLLS).map(poll).collect();
    let turned_away = polls.next().await.unwrap();
    assert_eq!(turned_away.header("retry-after"), Some("1"));
    turned_away.refused(503, "overloaded");
    shop.get("/v1/events").await.expect(200);

    let order = hold(&shop, "ann", &[("A", 1)]).await;
    let pages: Vec<_> = polls.map(|answer| answer.expect(200)).collect().await;
    assert_eq!(pages.len(), MOST_LONG_POLLS);
    assert!(pages.iter().all(|page| page["data"][0]["data"]["order_id"] == order["id"]));
}

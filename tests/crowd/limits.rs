use std::time::Instant;

use futures_util::future::join_all;
use reqwest::{Method, RequestBuilder};

use super::*;

const BURST: usize = 10;
const TIGHT: &[(&str, &str)] = &[
    ("STOCKADE_RATE_LIMITS__BUYER_PER_SECOND", "1"),
    ("STOCKADE_RATE_LIMITS__ADDRESS_PER_SECOND", "1"),
    ("STOCKADE_RATE_LIMITS__ADDRESS_BURST", "10"),
];

/// Sends 40 requests at once. Those that pass must be so many bursts, and what was earned meanwhile.
async fn assert_bursts(bursts: usize, request: impl Fn(usize) -> RequestBuilder) {
    assert_passing(bursts, 0, request).await;
}

/// The same, with `unshared` more that replicas grant without asking Redis.
async fn assert_passing(bursts: usize, unshared: usize, request: impl Fn(usize) -> RequestBuilder) {
    let started = Instant::now();
    let answers = join_all((0..40).map(|number| Answer::to(request(number)))).await;
    let (refused, passed): (Vec<_>, Vec<_>) = answers.into_iter().partition(|it| it.status == 429);
    let allowed =
        bursts * BURST..=bursts * (BURST + started.elapsed().as_secs() as usize) + unshared;
    assert!(allowed.contains(&passed.len()), "{} passed, not {allowed:?}", passed.len());
    assert!(passed.iter().all(|answer| answer.status < 500));
    for answer in refused {
        assert_eq!(answer.header("retry-after"), Some("1"));
        answer.refused(429, "rate_limited");
    }
}

fn order(client: &Client, buyer: &str) -> RequestBuilder {
    client.keyed("/v1/orders", &new_key(), &cart(buyer, &[("SHOE", 1)]))
}

fn view(client: &Client) -> RequestBuilder {
    client.with_token("").request(Method::GET, PUBLIC)
}

#[tokio::test]
async fn replicas_share_a_limit_through_redis_and_keep_their_own_while_it_is_down() {
    let mut venue = Venue::open(TIGHT).await;
    venue.add_drop(100, json!({})).await;
    let second = venue.replica();
    let replicas = [Client::clone(&venue), Client::clone(&second)];
    let orders = async |buyer, bursts, unshared| {
        assert_passing(bursts, unshared, |nth| order(&replicas[nth % 2].as_buyer(buyer), buyer))
            .await;
    };
    orders("a", 1, 2).await;
    orders("b", 1, 2).await;
    assert_passing(1, 2, |nth| view(&replicas[nth % 2])).await;
    assert_bursts(4, |_| order(&venue.with_token(SHOP), "a")).await;
    assert_bursts(4, |_| venue.with_token(SHOP).request(Method::GET, PUBLIC)).await;
    assert_bursts(4, |_| venue.with_token("").request(Method::GET, "/healthz")).await;

    let earned = async || Answer::to(order(&venue.as_buyer("a"), "a")).await.status != 429;
    eventually("more is earned", async || earned().await.then_some(())).await;
    let lifetime = venue.ask_redis::<i64>("PTTL stockade:{limits}:buyer:a");
    assert!((1..=10_002).contains(&lifetime), "Redis keeps a subject for {lifetime} ms");

    venue.redis.crash();
    orders("c", 2, 0).await;
}

#[tokio::test]
async fn redis_hears_only_of_those_who_ask_often() {
    let venue = Venue::open(&[
        ("STOCKADE_RATE_LIMITS__ADDRESS_PER_SECOND", "20"),
        ("STOCKADE_RATE_LIMITS__BUYER_PER_SECOND", "5"),
        ("STOCKADE_BROWSERS__TRUSTED_PROXIES", "127.0.0.1"),
    ])
    .await;
    venue.add_drop(1, json!({})).await;
    let view_from = async |host: usize| {
        let request = view(&venue).header("X-Forwarded-For", format!("192.0.2.{host}"));
        Answer::to(request).await.expect(200)
    };
    let was_charged = || venue.ask_redis::<String>("INFO commandstats").contains("cmdstat_mget");
    join_all((0..100).map(|nth| view_from(nth % 10))).await;
    venue.as_buyer("b").buy("b", "SHOE").await.expect(201);
    assert!(!was_charged());
    join_all((0..100).map(|_| view_from(99))).await;
    assert!(was_charged());
}

#[tokio::test]
async fn a_forwarded_address_counts_only_from_a_configured_proxy() {
    let shop = Shop::open_with(TIGHT).await;
    shop.add_drop(1, json!({})).await;
    let via = |client: &Client, hops: String| view(client).header("X-Forwarded-For", hops);
    assert_bursts(1, |nth| via(&shop, format!("192.0.2.{nth}"))).await;

    let proxies = [("STOCKADE_BROWSERS__TRUSTED_PROXIES", "127.0.0.1, 10.0.0.0/8")];
    let behind = Server::start(&shop.database.url, &[TIGHT, &proxies].concat());
    assert_bursts(2, |nth| via(&behind, format!("192.0.2.{}:4711", nth % 2))).await;
    assert_bursts(1, |nth| via(&behind, format!("198.51.100.{nth}, 192.0.2.9, 10.0.0.{nth}")))
        .await;
    assert_bursts(1, |nth| via(&behind, format!("2001:db8::{nth}"))).await;
    assert_bursts(1, |nth| via(&behind, format!("198.51.100.{nth}, unknown"))).await;
}

use reqwest::Method;

use super::*;

const PAGE: &str = "https://shop.example.com";
const ALLOW: &str = "access-control-allow-origin";

#[tokio::test]
async fn listed_origins_get_cors_on_every_answer_and_others_on_none() {
    let origins = "http://localhost:3000, https://SHOP.example.com:443/";
    let shop = Shop::open_with(&[("STOCKADE_BROWSERS__ORIGINS", origins)]).await;
    shop.add_drop(1, json!({})).await;
    let calls = [
        ("", Method::GET, PUBLIC, 200),
        ("", Method::GET, PUBLIC, 200),
        (SHOP, Method::POST, "/v1/orders", 400),
        ("", Method::POST, "/v1/orders", 401),
        (VIEWER, Method::POST, "/v1/orders", 403),
        ("", Method::GET, "/nowhere", 404),
        ("", Method::PUT, "/v1/orders", 405),
    ];
    for (token, method, path, status) in calls {
        let request = || shop.with_token(token).request(method.clone(), path);
        let answer = Answer::to(request().header("Origin", PAGE)).await;
        assert_eq!((answer.status, answer.header(ALLOW)), (status, Some(PAGE)), "{path}");
        assert!(answer.header("access-control-expose-headers").unwrap().contains("retry-after"));
        let answer = Answer::to(request().header("Origin", format!("{PAGE}.example.net"))).await;
        assert_eq!((answer.status, answer.header(ALLOW)), (status, None), "{path}");
    }
    assert!(shop.with_token("").get(PUBLIC).await.header("vary").unwrap().contains("Origin"));

    let preflight = async |origin| {
        let request = shop.with_token("").request(Method::OPTIONS, "/v1/orders");
        Answer::to(request.header("Origin", origin).header("Access-Control-Request-Method", "POST"))
            .await
    };
    let answer = preflight(PAGE).await;
    assert_eq!((answer.status, answer.header(ALLOW)), (200, Some(PAGE)));
    assert!(answer.header("access-control-allow-headers").unwrap().contains("idempotency-key"));
    let answer = preflight("null").await;
    assert_eq!(answer.header(ALLOW), None);
    answer.refused(403, "forbidden");
}

#[tokio::test]
async fn a_wrong_setting_for_browsers_stops_start_up_and_is_named() {
    let database = Database::fresh().await;
    let settings = [
        ("STOCKADE_BROWSERS__ORIGINS", "*", "browsers.origins"),
        ("STOCKADE_BROWSERS__ORIGINS", "https://shop.example.com/cart", "browsers.origins"),
        ("STOCKADE_BROWSERS__TRUSTED_PROXIES", "nginx", "browsers.trusted_proxies"),
        ("STOCKADE_RATE_LIMITS__BUYER_BURST", "0", "rate_limits.buyer_burst"),
        ("STOCKADE_BUYER_SECRET", "short", "STOCKADE_BUYER_SECRET"),
        ("STOCKADE_BUYER_SECRET", SHOP, "STOCKADE_BUYER_SECRET"),
        ("REDIS_URL", "http://:hunter2@127.0.0.1", "REDIS_URL"),
    ];
    for (variable, value, name) in settings {
        let output = Server::run(&mut serve(&database.url, &[(variable, value)])).err().unwrap();
        let output = output.to_string();
        assert!(output.contains(name) && !output.contains("hunter2"), "{output}");
    }
}

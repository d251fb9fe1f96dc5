use std::collections::BTreeSet;

use super::*;

/// Who may call each route: admin, shop, viewer, metrics, buyer, and nobody (no valid token).
const ROUTES: &[(&str, &str)] = &[
    ("GET /healthz", "asvmbn"),
    ("GET /readyz", "asvmbn"),
    ("GET /v1/public/sales/{id}", "asvmbn"),
    ("GET /metrics", "avm"),
    ("POST /v1/orders", "asb"),
    ("POST /v1/orders/{id}/cancel", "asb"),
    ("POST /v1/sales/{id}/queue", "asb"),
    ("GET /v1/orders/{id}", "asvb"),
    ("GET /v1/sales/{id}/queue", "asvb"),
    ("POST /v1/orders/batch", "as"),
    ("POST /v1/orders/{id}/confirm", "as"),
    ("POST /v1/orders/{id}/extend", "as"),
    ("POST /v1/orders/{id}/refunds", "as"),
    ("POST /v1/refunds-due/{id}/settle", "as"),
    ("GET /v1/orders", "asv"),
    ("GET /v1/refunds-due", "asv"),
    ("GET /v1/items", "asv"),
    ("GET /v1/exports/items", "asv"),
    ("GET /v1/exports/orders", "asv"),
    ("GET /v1/items/{sku}", "asv"),
    ("GET /v1/sales", "asv"),
    ("GET /v1/sales/{id}", "asv"),
    ("GET /v1/events", "asv"),
    ("GET /v1/admin/audit", "av"),
    ("GET /v1/admin/items/{sku}/history", "av"),
    ("GET /v1/admin/overview", "av"),
    ("GET /v1/admin/queues", "av"),
    ("GET /v1/admin/webhooks/failed", "av"),
    ("POST /v1/admin/webhooks/failed/{id}/redeliver", "a"),
    ("POST /v1/admin/webhooks/redeliver", "a"),
    ("POST /v1/admin/webhooks/failed/{id}/discard", "a"),
    ("POST /v1/admin/webhooks/discard", "a"),
    ("POST /v1/admin/buyers/erase", "a"),
    ("POST /v1/admin/import", "a"),
    ("POST /v1/admin/items", "a"),
    ("PATCH /v1/admin/items/{sku}", "a"),
    ("POST /v1/admin/items/{sku}/restock", "a"),
    ("POST /v1/admin/sales", "a"),
    ("PATCH /v1/admin/sales/{id}", "a"),
    ("DELETE /v1/admin/sales/{id}", "a"),
];

#[tokio::test]
async fn head_is_answered_as_get_is() {
    let shop = Shop::open().await;
    for (path, status) in
        [("/healthz", 200), ("/readyz", 200), ("/admin", 200), ("/docs/", 200), ("/v1/items", 401)]
    {
        let answer = Answer::to(shop.with_token("").request(reqwest::Method::HEAD, path)).await;
        assert_eq!((answer.status, &*answer.text), (status, ""));
    }
}

#[tokio::test]
async fn every_route_admits_its_roles_and_no_others() {
    let venue = Venue::open(&[]).await;
    let document = venue.get("/openapi.json").await.expect(200);
    let documented = document["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        methods
            .as_object()
            .unwrap()
            .keys()
            .map(move |verb| format!("{} {path}", verb.to_uppercase()))
    });
    let listed: BTreeSet<_> = ROUTES.iter().map(|(route, _)| route.to_string()).collect();
    let unmatched: Vec<_> = (&documented.collect::<BTreeSet<_>>() ^ &listed).into_iter().collect();
    assert!(unmatched.is_empty(), "not in both the document and the table: {unmatched:?}");

    let (buyer, stranger) =
        (sign(SECRET, &claims("b")), sign("another shop's secret", &claims("b")));
    let callers = [ADMIN, SHOP, VIEWER, METRICS, &buyer, "", "an-unknown-token", &stranger, SECRET];
    for (route, allowed) in ROUTES {
        let (method, path) = route.split_once(' ').unwrap();
        let path = path.replace("{id}", "none").replace("{sku}", "none");
        for (role, token) in "asvmbnnnn".chars().zip(callers) {
            let request = venue.with_token(token).request(method.parse().unwrap(), &path);
            let status = Answer::to(request).await.status;
            match (allowed.contains(role), role) {
                (true, _) => assert!(![401, 403, 405, 500].contains(&status), "{route} as {role}"),
                (false, 'n') => assert_eq!(status, 401, "{route} with {token:?}"),
                (false, _) => assert_eq!(status, 403, "{route} as {role}"),
            }
        }
    }
}

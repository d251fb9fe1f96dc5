use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jsonwebtoken::Algorithm;

use super::*;

fn shoes(quantity: i64) -> Value {
    json!({"lines": [{"sku": "SHOE", "quantity": quantity}]})
}

fn path(order: &Value) -> String {
    format!("/v1/orders/{}", order["id"].as_str().unwrap())
}

#[tokio::test]
async fn a_buyer_places_reads_and_cancels_its_own_holds_only() {
    let venue = Venue::open(&[]).await;
    venue.add_drop(5, json!({})).await;
    let (owner, other) = (venue.as_buyer("owner"), venue.as_buyer("other"));
    let order = owner.place("k", shoes(1)).await.expect(201);
    assert_eq!(order["buyer"], "owner");
    assert!(owner.place("k", shoes(1)).await.was_replayed());
    assert_eq!(owner.reread(&order).await, order);

    let absent = other.get(&format!("/v1/orders/{}", "0".repeat(32))).await.text;
    assert_eq!(other.get(&path(&order)).await.text, absent);
    other.cancel(&order).await.refused(404, "not_found");
    other.place("k", cart("owner", &[("SHOE", 1)])).await.refused(403, "forbidden");
    assert_eq!(venue.counts("SHOE").await, [4, 1, 0]);

    assert_eq!(owner.cancel(&order).await.expect(200)["status"], "cancelled");
    assert_eq!(venue.counts("SHOE").await, [5, 0, 0]);
    venue.place("k", shoes(1)).await.invalid("buyer");
}

#[tokio::test]
async fn a_buyer_cannot_send_or_see_what_is_the_shops() {
    let venue = Venue::open(&[]).await;
    venue.add_drop(5, json!({})).await;
    let buyer = venue.as_buyer("b");
    let fields =
        json!({"confirm": true, "payment_reference": "p", "hold_seconds": 5, "metadata": {}});
    for (field, value) in fields.as_object().unwrap() {
        let answer = buyer.place("k", with(shoes(1), json!({field: value}))).await;
        assert_eq!(answer.refused(403, "forbidden")["field"], **field);
    }
    let noted = with(cart("b", &[("SHOE", 1)]), json!({"metadata": {"risk": "high"}}));
    let order = venue.place("k", noted).await.expect(201);
    assert_eq!(buyer.reread(&order).await["metadata"], Value::Null);
    assert_eq!(buyer.place("k", shoes(1)).await.expect(201)["metadata"], Value::Null);
    assert_eq!(buyer.cancel(&order).await.expect(200)["metadata"], Value::Null);
    assert_eq!(venue.reread(&order).await["metadata"]["risk"], "high");
}

#[tokio::test]
async fn a_buyer_reaches_only_limited_items_in_a_sale_that_its_token_names() {
    let venue = Venue::open(&[]).await;
    venue.add_drop(5, json!({})).await;
    venue.add_item("HAT", 5, json!({"sale": "drop"})).await;
    venue.add_item("LOOSE", 5, json!({"per_buyer_limit": 1})).await;
    venue.add_sale("unlimited", json!({})).await;
    venue.add_item("MANY", 5, json!({"sale": "unlimited"})).await;
    for sku in ["LOOSE", "MANY"] {
        venue.as_buyer("b").buy("b", sku).await.refused(403, "forbidden");
    }

    let narrow = venue.with_token(&sign(SECRET, &with(claims("b"), json!({"skus": ["SHOE"]}))));
    narrow.buy("b", "HAT").await.refused(403, "forbidden");
    let hat = venue.buy("b", "HAT").await.expect(201);
    narrow.cancel(&hat).await.refused(403, "forbidden");
    venue.cancel(&hat).await.expect(200);
    narrow.buy("b", "SHOE").await.expect(201);
}

#[tokio::test]
async fn a_buyer_cannot_read_cancel_or_repeat_an_order_that_it_could_not_place() {
    let venue = Venue::open(&[]).await;
    venue.add_drop(5, json!({"per_buyer_limit": null})).await;
    venue.add_item("HAT", 5, json!({"sale": "drop", "per_buyer_limit": 5})).await;
    venue.add_item("LOOSE", 5, json!({"per_buyer_limit": 5})).await;
    let buyer = venue.as_buyer("b");
    let assert_status = async |skus: &[&str], to_read: u16, to_repeat: u16| {
        let lines: Vec<_> = skus.iter().map(|sku| (*sku, 1)).collect();
        let (key, cart) = (skus.concat(), cart("b", &lines));
        let order = venue.place(&key, cart.clone()).await.expect(201);
        buyer.get(&path(&order)).await.expect(to_read);
        buyer.place(&key, cart).await.expect(to_repeat);
        buyer.cancel(&order).await.expect(to_read);
        venue.as_buyer("other").get(&path(&order)).await.refused(404, "not_found");
    };
    for skus in [&["SHOE"][..], &["LOOSE"], &["HAT", "SHOE"]] {
        assert_status(skus, 403, 403).await;
    }
    assert_eq!([venue.counts("SHOE").await, venue.counts("LOOSE").await], [[3, 2, 0], [4, 1, 0]]);
    assert_status(&["HAT"], 200, 201).await;

    venue.edit_drop(json!({"per_buyer_limit": 5})).await;
    assert_status(&["SHOE"], 200, 201).await;
    venue.patch("/v1/admin/items/LOOSE", json!({"sale": "drop"})).await.expect(200);
    assert_status(&["LOOSE"], 403, 403).await;
}

#[tokio::test]
async fn a_buyer_is_never_told_a_count() {
    let venue = Venue::open(&[]).await;
    venue.add_drop(73, json!({"per_buyer_limit": 100})).await;
    let refusal = async |code| {
        let answer = venue.as_buyer("b").place("k", shoes(80)).await;
        assert!(!answer.text.contains("73"), "{}", answer.text);
        assert_eq!(answer.refused(409, code).get("available"), None);
        let to_the_shop = venue.place("k", cart("b", &[("SHOE", 80)])).await;
        assert!(to_the_shop.refused(409, code)["available"].is_number());
    };
    refusal("insufficient_stock").await;
    let order = venue.place("k", cart("first", &[("SHOE", 73)])).await.expect(201);
    refusal("all_held").await;
    venue.pay(&order, "p").await.expect(200);
    refusal("sold_out").await;
}

#[tokio::test]
async fn only_a_current_token_signed_with_a_buyer_secret_is_taken() {
    let old = "the-secret-being-rotated-out";
    let (secrets, dotted) = (format!("{SECRET},{old}"), "shaped.like.a-buyer-token");
    let shop =
        Shop::open_with(&[("STOCKADE_BUYER_SECRET", &secrets), ("STOCKADE_SHOP_TOKEN", dotted)])
            .await;
    shop.with_token(dotted).get("/v1/orders").await.expect(200);
    shop.add_drop(5, json!({})).await;
    let now = get_current_timestamp();
    let key = EncodingKey::from_secret(SECRET.as_bytes()).unwrap();
    let good = sign(SECRET, &claims("b"));
    let [header, payload, signature] = good.split('.').collect::<Vec<_>>()[..] else { panic!() };
    let encode = |part: Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
    let with_header = |header| {
        let signed = format!("{}.{payload}", encode(header));
        let signature = jsonwebtoken::crypto::sign(signed.as_bytes(), &key, Algorithm::HS256);
        format!("{signed}.{}", signature.unwrap())
    };
    let refused = [
        (sign(SECRET, &json!({"sub": "b", "exp": now - 2})), "has expired"),
        (sign(SECRET, &json!({"sub": "b"})), "exp"),
        (sign(SECRET, &json!({"exp": now + 600})), "sub"),
        (sign(SECRET, &claims("")), "1 to 128"),
        (sign(SECRET, &with(claims("b"), json!({"nbf": now + 600}))), "not valid yet"),
        (sign(SECRET, &with(claims("b"), json!({"aud": "mail"}))), "another service"),
        (sign(SECRET, &with(claims("b"), json!({"skus": "SHOE"}))), "not valid"),
        (sign("neither of the two secrets", &claims("b")), "not signed with"),
        (sign(SECRET, &json!({"sub": "b", "exp": "tomorrow"})), "not valid"),
        (format!("{}.{payload}.", encode(json!({"alg": "none"}))), "HS256"),
        (format!("{header}.{}.{signature}", encode(claims("c"))), "not signed with"),
        (format!("{header}.{payload}.{}", &signature[..40]), "not signed with"),
        (format!("{good}.{signature}"), "valid token"),
        (with_header(json!({"alg": "none"})), "HS256"),
        (with_header(json!({"alg": "RS256"})), "HS256"),
        (with_header(json!({"alg": "HS512"})), "not signed with"),
        (with_header(json!({"alg": "HS256", "crit": ["b64"]})), "crit"),
    ];
    for (token, cause) in refused {
        let problem =
            shop.with_token(&token).place("k", shoes(1)).await.refused(401, "unauthorized");
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem} lacks {cause}");
    }
    shop.with_token(&good).place("k", shoes(1)).await.expect(201);
    for algorithm in [Algorithm::HS384, Algorithm::HS512] {
        let token = jsonwebtoken::encode(&Header::new(algorithm), &claims("b"), &key).unwrap();
        assert!(shop.with_token(&token).place("k", shoes(1)).await.was_replayed());
    }
    let moment_ago = jiff::Timestamp::now().as_duration().as_secs_f64();
    let unusual = json!({"sub": "d", "exp": now as f64 + 600.5, "nbf": moment_ago, "iss": "shop"});
    shop.with_token(&sign(SECRET, &unusual)).place("k", shoes(1)).await.expect(201);
    shop.with_token(&sign(old, &claims("c"))).place("k", shoes(1)).await.expect(201);
    shop.replica().with_token(&good).place("k", shoes(1)).await.refused(401, "unauthorized");
}

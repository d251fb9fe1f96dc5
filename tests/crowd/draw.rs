use sha2::{Digest, Sha256};

use super::*;

fn sha256(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The buyers in the order that anyone can work out from the seed.
pub fn drawn(mut buyers: Vec<String>, seed: &Value) -> Vec<String> {
    buyers.sort_by_key(|buyer| sha256(&format!("{}:{buyer}", seed.as_str().unwrap())));
    buyers
}

#[tokio::test]
async fn anyone_can_check_the_draw_from_the_revealed_seed() {
    let venue = Venue::open(&[]).await;
    venue.add_queued_drop(3, FUTURE).await;
    let promised = venue.with_token("").get(PUBLIC).await.expect(200)["draw"].clone();
    assert_eq!(promised["seed"], Value::Null);
    let (second, early) = (venue.replica(), buyers(200));
    for (nth, buyer) in early.iter().enumerate() {
        let place = [&*venue, &*second][nth % 2].join(buyer).await;
        assert_eq!((&place["state"], place.get("position")), (&json!("waiting"), None));
        assert_eq!(place["draw"], promised);
    }

    // Paused, so that the line stands still while it is read.
    venue.edit_drop(json!({"starts_at": PAST, "paused": true})).await;
    let seed = venue.with_token("").get(PUBLIC).await.expect(200)["draw"]["seed"].clone();
    assert_eq!(promised["seed_hash"], sha256(seed.as_str().unwrap()));
    assert_eq!(venue.join("late").await["position"], 201);
    let line = drawn(early.clone(), &seed);
    for (ahead, buyer) in line.iter().enumerate().rev() {
        assert_eq!(venue.join(buyer).await["position"], ahead + 1);
    }

    // Spearman's correlation of arrival with place, whose standard deviation by chance is 0.07.
    let moved =
        |(arrival, buyer)| line.iter().position(|it| it == buyer).unwrap().abs_diff(arrival);
    let squares: usize = early.iter().enumerate().map(|entry| moved(entry).pow(2)).sum();
    let correlation = 1.0 - 6.0 * squares as f64 / (200.0 * (200.0 * 200.0 - 1.0));
    assert!(correlation.abs() < 0.4, "{correlation}");

    venue.edit_drop(json!({"paused": false})).await;
    for (ahead, buyer) in line[..6].iter().enumerate().rev() {
        assert_eq!(venue.poll(buyer).await["pass"].is_string(), ahead < 3);
    }
}

#[tokio::test]
async fn a_draw_is_made_when_the_clock_reaches_the_start_and_only_once() {
    let venue = Venue::open(&[]).await;
    venue.add_queued_drop(1, FUTURE).await;
    assert!(venue.join("early").await["ticket"].is_string());
    venue.shop.database.execute("UPDATE stockade.sales SET starts_at = now() + '1 s'").await;
    venue.until("early", "admitted").await;

    // The seed is out, so whoever joins now could have chosen an id to suit it.
    venue.edit_drop(json!({"starts_at": FUTURE})).await;
    for (ahead, buyer) in buyers(8).iter().enumerate() {
        let place = venue.join(buyer).await;
        assert_eq!((&place["position"], place.get("ticket")), (&json!(ahead + 1), None));
    }
}

#[tokio::test]
async fn a_sale_made_again_with_the_same_id_has_a_new_line_and_seed() {
    let venue = Venue::open(&[]).await;
    let mut seeds = Vec::new();
    for buyer in ["first", "second"] {
        venue.add_drop(1, json!({"admission": "queue", "test": true})).await;
        let place = venue.join(buyer).await;
        assert_eq!(place["state"], "admitted");
        seeds.push(place["draw"]["seed"].clone());
        venue.delete("/v1/admin/sales/drop").await.expect(204);
    }
    assert_ne!(seeds[0], seeds[1]);
}

//! Erasing a buyer from Redis.

use super::*;

const BUYER: &str = "private-buyer";

async fn erase(venue: &Venue) -> Answer {
    venue.post("/v1/admin/buyers/erase", json!({"buyer": BUYER})).await
}

/// The keys whose names or contents have the buyer's id in them.
fn traces(venue: &Venue) -> Vec<String> {
    let names_buyer = |key: &String| {
        let members: Vec<String> = match &*venue.ask_redis::<String>(&format!("TYPE {key}")) {
            "hash" => venue.ask_redis(&format!("HKEYS {key}")),
            "zset" => venue.ask_redis(&format!("ZRANGE {key} 0 -1")),
            _ => Vec::new(),
        };
        members.iter().chain([key]).any(|text| text.contains(BUYER))
    };
    venue.ask_redis::<Vec<String>>("KEYS *").into_iter().filter(names_buyer).collect()
}

#[tokio::test]
async fn an_erased_buyer_is_gone_from_every_line_and_from_redis() {
    let venue = Venue::open(&[("STOCKADE_RATE_LIMITS__BUYER_PER_SECOND", "1")]).await;
    let join = async |sale: &str, buyer: &str| {
        venue.post(&format!("/v1/sales/{sale}/queue"), json!({"buyer": buyer})).await.expect(200)
    };
    for sale in ["admitting", "ended", "opened", "deleted"] {
        venue.add_sale(sale, json!({"admission": "queue", "test": true})).await;
        venue.add_item(sale, 1, json!({"sale": sale})).await;
        assert_eq!(join(sale, BUYER).await["state"], "admitted");
    }
    let ended = json!({"ends_at": "2021-01-01T00:00:00Z"});
    venue.patch("/v1/admin/sales/ended", ended).await.expect(200);
    venue.patch("/v1/admin/sales/opened", json!({"admission": "open"})).await.expect(200);
    venue.delete("/v1/admin/sales/deleted").await.expect(204);
    venue.add_drop(1, json!({"admission": "queue", "paused": true})).await;
    for buyer in ["first", BUYER, "last"] {
        join("drop", buyer).await;
    }
    for _ in 0..10 {
        assert_eq!(venue.poll(BUYER).await["position"], 2);
    }
    assert_eq!(traces(&venue).len(), 4 * 2 + 1, "two keys of each room, and the rate limit");

    assert_eq!(erase(&venue).await.expect(200), json!({"orders": 0}));
    assert_eq!(traces(&venue), [""; 0]);
    venue.get(&format!("{QUEUE}?buyer={BUYER}")).await.refused(404, "not_found");
    assert_eq!(venue.poll("last").await["position"], 2);
    assert_eq!(join("admitting", "next").await["state"], "admitted");
}

#[tokio::test]
async fn an_erasure_that_is_refused_or_finds_redis_down_changes_nothing() {
    let mut venue = Venue::open(&[]).await;
    venue.add_drop(1, json!({"admission": "queue", "paused": true})).await;
    venue.add_item("HAT", 1, json!({})).await;
    venue.join(BUYER).await;
    let order = venue.buy(BUYER, "HAT").await.expect(201);
    erase(&venue).await.refused(409, "invalid_transition");
    assert_eq!(venue.poll(BUYER).await["position"], 1);

    venue.cancel(&order).await.expect(200);
    venue.redis.crash();
    erase(&venue).await.refused(503, "unavailable");
    assert_eq!(venue.reread(&order).await["buyer"], BUYER);
    venue.redis.start(&[]).unwrap();
    let done =
        eventually("erased", async || Some(erase(&venue).await).filter(|it| it.status != 503));
    assert_eq!(done.await.expect(200), json!({"orders": 1}));
}

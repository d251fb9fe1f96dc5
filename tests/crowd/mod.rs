//! Browsers: buyer tokens, CORS, the public view, rate limits and the waiting room.

mod buyer_tokens;
mod cors;
mod draw;
mod erasure;
mod example_shop;
mod leaving;
mod limits;
mod long_line;
mod model;
mod nginx;
mod public;
mod redis_faults;
mod roles;
mod room;

use std::ops::Deref;

use jsonwebtoken::{EncodingKey, Header, get_current_timestamp};
use stockade::cli::local::Redis;
use tempfile::TempDir;

use crate::harness::*;

const SECRET: &str = "buyer-secret-for-tests";
const FUTURE: &str = "2999-01-01T00:00:00Z";
const QUEUE: &str = "/v1/sales/drop/queue";
const PUBLIC: &str = "/v1/public/sales/drop";

/// A shop with a Redis of its own, and buyer tokens that have no rate limit unless it is set.
struct Venue {
    shop: Shop,
    redis: Redis,
    environment: Vec<(String, String)>,
    _home: TempDir,
}

impl Venue {
    async fn open(settings: &[(&str, &str)]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let redis = Redis::launch(home.path(), &[]).unwrap();
        let url = redis.url();
        let usual = [
            ("REDIS_URL", &*url),
            ("STOCKADE_BUYER_SECRET", SECRET),
            ("STOCKADE_RATE_LIMITS__BUYER_PER_SECOND", "0"),
        ];
        let environment = [&usual, settings].concat();
        let shop = Shop::open_with(&environment).await;
        let environment = environment.iter().map(|&(name, value)| (name.into(), value.into()));
        Self { shop, redis, environment: environment.collect(), _home: home }
    }

    fn replica(&self) -> Server {
        let environment: Vec<_> =
            self.environment.iter().map(|(name, value)| (&**name, &**value)).collect();
        Server::start(&self.shop.database.url, &environment)
    }

    fn ask_redis<T: redis::FromRedisValue>(&self, command: &str) -> T {
        let mut redis = redis::Client::open(self.redis.url()).unwrap();
        let words: Vec<_> = command.split(' ').collect();
        redis::cmd(words[0]).arg(&words[1..]).query(&mut redis).unwrap()
    }
}

impl Deref for Venue {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.shop
    }
}

fn sign(secret: &str, claims: &Value) -> String {
    let key = EncodingKey::from_secret(secret.as_bytes()).unwrap();
    jsonwebtoken::encode(&Header::default(), claims, &key).unwrap()
}

fn claims(buyer: &str) -> Value {
    json!({"sub": buyer, "exp": get_current_timestamp() + 3600})
}

/// The calls of these tests, which are about one sale, `drop`, and its item, `SHOE`.
trait Visitor {
    fn as_buyer(&self, buyer: &str) -> Client;
    /// Public, and with a limit of one.
    async fn add_drop(&self, units: i64, settings: Value);
    async fn add_queued_drop(&self, units: i64, starts_at: &str);
    async fn edit_drop(&self, settings: Value);
    async fn join(&self, buyer: &str) -> Value;
    async fn poll(&self, buyer: &str) -> Value;
    /// Polls until the buyer is in this state.
    async fn until(&self, buyer: &str, state: &str) -> Value;
    async fn buy_with(&self, buyer: &str, place: &Value) -> Answer;
}

impl Visitor for Client {
    fn as_buyer(&self, buyer: &str) -> Client {
        self.with_token(&sign(SECRET, &claims(buyer)))
    }

    async fn add_drop(&self, units: i64, settings: Value) {
        self.add_sale("drop", with(json!({"public": true, "per_buyer_limit": 1}), settings)).await;
        self.add_item("SHOE", units, json!({"sale": "drop"})).await;
    }

    async fn add_queued_drop(&self, units: i64, starts_at: &str) {
        self.add_drop(units, json!({"admission": "queue", "starts_at": starts_at})).await;
    }

    async fn edit_drop(&self, settings: Value) {
        self.patch("/v1/admin/sales/drop", settings).await.expect(200);
    }

    async fn join(&self, buyer: &str) -> Value {
        self.as_buyer(buyer).post(QUEUE, json!({})).await.expect(200)
    }

    async fn poll(&self, buyer: &str) -> Value {
        self.as_buyer(buyer).get(QUEUE).await.expect(200)
    }

    async fn until(&self, buyer: &str, state: &str) -> Value {
        let reached = async || Some(self.poll(buyer).await).filter(|place| place["state"] == state);
        eventually(&format!("{buyer} is {state}"), reached).await
    }

    async fn buy_with(&self, buyer: &str, place: &Value) -> Answer {
        let order = with(cart(buyer, &[("SHOE", 1)]), json!({"pass": place["pass"]}));
        self.as_buyer(buyer).place(&new_key(), order).await
    }
}

fn buyers(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("b{number}")).collect()
}

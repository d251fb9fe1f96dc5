//! Trades through the API until the database holds every kind of record, and then dumps it.

use std::fs;

use stockade::cli::local::{Postgres, Redis};

use super::{
    LAPSING, TEST_SALE, UNTOLD, endpoint,
    fixture::{Fixture, Question},
    id,
};
use crate::{harness::*, webhooks::receiver::Receiver};

const FUTURE: &str = "2999-01-01T00:00:00Z";
const AWKWARD_SKU: &str = "靴 A/B+C #1&50%";

pub async fn make() -> Fixture {
    let home = tempfile::tempdir().unwrap();
    let postgres = Postgres::launch(&home.path().join("postgres"), &["timezone=UTC"]).unwrap();
    let redis = Redis::launch(&home.path().join("redis"), &[]).unwrap();
    let database = Database { url: postgres.url("postgres") };
    let server = Server::start(&database.url, &[("REDIS_URL", &redis.url())]);

    let mut trader = Trader { shop: Shop { server, database }, questions: Vec::new() };
    trader.catalogue().await;
    trader.shortfall().await;
    trader.orders().await;
    trader.late_payments().await;
    trader.regular_buyer().await;
    trader.erased_buyer().await;
    trader.test_sale().await;
    trader.waiting_rooms().await;
    trader.webhooks().await;
    trader.running_hold().await;
    trader.read_everything().await;

    let mut answers = Vec::new();
    for question in trader.questions {
        let answer = question.ask(&trader.shop).await;
        answers.push((question, answer));
    }
    drop(trader.shop);
    Fixture { dump: dump(&postgres), answers }
}

fn dump(postgres: &Postgres) -> String {
    let mut pg_dump = postgres.command("pg_dump");
    pg_dump.args(["--no-owner", "--rows-per-insert=1000", &postgres.url("postgres")]);
    let output = pg_dump.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    // The first two are for psql, and the last is unknown before PostgreSQL 17.
    let unportable = ["\\restrict ", "\\unrestrict ", "SET transaction_timeout "];
    let is_portable = |line: &&str| !unportable.iter().any(|start| line.starts_with(start));
    String::from_utf8(output.stdout).unwrap().split_inclusive('\n').filter(is_portable).collect()
}

fn usd(amount: i64) -> Value {
    json!({"amount": amount, "currency": "USD"})
}

/// Notes each request that is safe to repeat, to ask it again once all the trading is done.
struct Trader {
    shop: Shop,
    questions: Vec<Question>,
}

impl Trader {
    async fn post(&mut self, path: &str, key: &str, body: Value) -> Answer {
        let answer = Answer::to(self.shop.keyed(path, key, &body)).await;
        self.questions.push(Question::Post { path: path.into(), key: key.into(), body });
        answer
    }

    async fn get(&mut self, path: &str) -> Value {
        self.questions.push(Question::Get(path.into()));
        self.shop.get(path).await.expect(200)
    }

    async fn place(&mut self, buyer: &str, lines: &[(&str, i64)], more: Value) -> Value {
        let key = format!("cart-{}", self.questions.len());
        self.post("/v1/orders", &key, with(cart(buyer, lines), more)).await.expect(201)
    }

    async fn act(&mut self, order: &Value, action: &str, body: Value) -> Answer {
        let key = format!("{action}-{}", self.questions.len());
        self.post(&format!("/v1/orders/{}/{action}", id(order)), &key, body).await
    }

    async fn pay_in_vain(&mut self, order: &Value, reason: &str) {
        let answer = self.act(order, "confirm", json!({"payment_reference": reason})).await;
        assert_eq!(answer.refused(409, "refund_due")["reason"], reason);
    }

    async fn catalogue(&mut self) {
        let sale = json!({"name": "Spring", "ends_at": FUTURE, "per_buyer_limit": 9,
                          "capacity": 500, "hold_seconds": 900, "public": true});
        self.shop.add_sale("spring", sale).await;
        self.shop.add_sale("over", json!({"ends_at": "2021-01-01T00:00:00Z"})).await;
        let shoe = json!({"name": "Runner's \"best\"", "sale": "spring", "price": usd(12_990),
                          "per_buyer_limit": 4, "starts_at": PAST, "ends_at": FUTURE});
        self.shop.add_item("SHOE", 20, shoe).await;
        let items = json!([{"sku": AWKWARD_SKU, "quantity": 9, "sale": "spring", "price": usd(500)},
                           {"sku": "SHOE", "quantity": 5}]);
        let import = json!({"items": items, "counts": "add", "reason": "From a file"});
        assert_eq!(
            self.post("/v1/admin/import", "file", import).await.expect(200)["applied"],
            true
        );

        let count = json!({"set_available": 30, "expected_available": 33, "expected_total": 33});
        for (key, change) in [
            ("delivery", json!({"quantity": 10, "reason": "Second pallet"})),
            ("damage", json!({"quantity": -2})),
            ("stocktake", count),
        ] {
            self.post("/v1/admin/items/SHOE/restock", key, change).await.expect(200);
        }
    }

    /// Counts fewer units than are held.
    async fn shortfall(&mut self) {
        self.shop.add_item("SCARCE", 2, json!({})).await;
        let held = self.place("c-5", &[("SCARCE", 2)], json!({"hold_seconds": 86_400})).await;
        let count = json!({"set_unsold": 1, "as_of": held["created_at"]});
        let item = self.shop.restock("SCARCE", "count", count).await.expect(200);
        assert_eq!(item["short"], 1);
        self.act(&held, "cancel", json!({})).await.expect(200);
    }

    async fn orders(&mut self) {
        let metadata = json!({"metadata": {"gift": true, "note": "Für dich\n\\"}});
        let paid = self.place("买家-1", &[("SHOE", 2), (AWKWARD_SKU, 3)], metadata).await;
        self.shop.act(&paid, "extend", json!({"hold_seconds": 1800})).await.expect(200);
        let payment = json!({"payment_reference": "pay-1", "amount": paid["total"]});
        self.act(&paid, "confirm", payment).await.expect(200);
        self.pay_in_vain(&paid, "already_paid").await;
        for (sku, restock) in [("SHOE", true), (AWKWARD_SKU, false)] {
            let lines = json!([{"sku": sku, "quantity": 1}]);
            let refund = json!({"restock": restock, "lines": lines, "reference": sku});
            self.act(&paid, "refunds", refund).await.expect(200);
        }

        let at_once = json!({"confirm": true, "payment_reference": "pay-2"});
        let returned = self.place("c-2", &[("SHOE", 1)], at_once).await;
        self.act(&returned, "refunds", json!({"restock": true})).await.expect(200);

        let cancelled = self.place("c-3", &[("SHOE", 1)], json!({})).await;
        self.act(&cancelled, "cancel", json!({})).await.expect(200);
        self.pay_in_vain(&cancelled, "cancelled").await;
        let due = self.shop.list("/v1/refunds-due").await.remove(0);
        let settle = format!("/v1/refunds-due/{}/settle", id(&due));
        self.post(&settle, "settle", json!({"reference": "paid-back"})).await.expect(200);
    }

    /// Lets five holds expire, and pays for each when something else stands in its way.
    async fn late_payments(&mut self) {
        let mut orders = Vec::new();
        for (sku, units) in [("FREE", 1), ("TAKEN", 1), ("LIMITED", 2), ("MOVED", 1), ("OLD", 1)] {
            self.shop.add_item(sku, units, json!({"per_buyer_limit": 1})).await;
            orders.push(self.place("slow", &[(sku, 1)], json!({"hold_seconds": 1})).await);
        }
        let expired = async || self.shop.list("/v1/orders?status=expired").await.len() == 5;
        eventually("the holds expire", async || expired().await.then_some(())).await;
        self.place("quick", &[("TAKEN", 1)], json!({"confirm": true})).await;
        self.place("slow", &[("LIMITED", 1)], json!({"confirm": true})).await;
        self.shop.patch("/v1/admin/items/MOVED", json!({"sale": "over"})).await.expect(200);
        let no_grace = [("STOCKADE_HOLDS__LATE_PAYMENT_SECONDS", "0")];
        let strict = Server::start(&self.shop.database.url, &no_grace);
        strict.pay(&orders[4], "too_late").await.refused(409, "refund_due");

        self.act(&orders[0], "confirm", json!({"payment_reference": "late"})).await.expect(200);
        let reasons = ["no_stock", "buyer_limit_reached", "sale_changed", "too_late"];
        for (order, reason) in orders[1..].iter().zip(reasons) {
            self.pay_in_vain(order, reason).await;
        }
    }

    /// Buys until a tally is kept, which then decides a refusal.
    async fn regular_buyer(&mut self) {
        let limit = 100;
        self.shop.add_item("SOCK", 500, json!({"per_buyer_limit": limit})).await;
        let mut bought = 0;
        while self.shop.database.number("SELECT count(*) FROM stockade.tallies").await == 0 {
            let order = with(cart("regular", &[("SOCK", 1)]), json!({"confirm": true}));
            self.shop.place(&format!("sock-{bought}"), order).await.expect(201);
            bought += 1;
        }
        let one_too_many = cart("regular", &[("SOCK", limit - bought + 1)]);
        self.post("/v1/orders", "greedy", one_too_many).await.refused(409, "buyer_limit_reached");
    }

    async fn erased_buyer(&mut self) {
        let more = json!({"confirm": true, "metadata": {"street": "Private"}});
        let order = self.shop.place("key", with(cart("leaving", &[("SHOE", 1)]), more)).await;
        self.shop.refund(&order.expect(201), "key", json!({"restock": false})).await.expect(200);
        self.shop.post("/v1/admin/buyers/erase", json!({"buyer": "leaving"})).await.expect(200);
        self.get("/v1/orders?buyer=leaving").await;
    }

    async fn test_sale(&mut self) {
        self.shop.add_sale(TEST_SALE, json!({"test": true})).await;
        let yen = json!({"amount": 800, "currency": "JPY"});
        self.shop.add_item("PROP", 5, json!({"sale": TEST_SALE, "price": yen})).await;
        self.place("tester", &[("PROP", 1)], json!({"confirm": true})).await;
    }

    /// One room before its draw and one after. A ticket shows that the seed and the signing key
    /// have lasted, which a pass cannot, since it lapses.
    async fn waiting_rooms(&mut self) {
        let room = json!({"admission": "queue", "public": true, "per_buyer_limit": 1,
                          "starts_at": FUTURE, "paused": true});
        for (sale, starts_at) in [("coming", FUTURE), ("drawn", PAST)] {
            self.shop.add_sale(sale, room.clone()).await;
            self.shop.add_item(&sale.to_uppercase(), 1, json!({"sale": sale})).await;
            let (queue, early) = (format!("/v1/sales/{sale}/queue"), json!({"buyer": "early"}));
            let ticket = self.shop.post(&queue, early.clone()).await.expect(200)["ticket"].take();
            let start = json!({"starts_at": starts_at});
            self.shop.patch(&format!("/v1/admin/sales/{sale}"), start).await.expect(200);
            let place = self.post(&queue, "join", with(early, json!({"ticket": ticket}))).await;
            assert!(place.expect(200)["ticket"].is_string());
            self.get(&format!("/v1/public/sales/{sale}")).await;
        }
        self.shop.add_sale("queued", json!({"admission": "queue"})).await;
        self.shop.add_item("QUEUED", 1, json!({"sale": "queued"})).await;
        let join = async || self.shop.post("/v1/sales/queued/queue", json!({"buyer": "c-6"})).await;
        let pass = eventually("a pass", async || join().await.body.get("pass").cloned()).await;
        self.place("c-6", &[("QUEUED", 1)], json!({"pass": pass, "confirm": true})).await;
    }

    /// A dead letter, a delivery between attempts, and an event that no replica has queued.
    async fn webhooks(&mut self) {
        self.shop.add_item(UNTOLD, 3, json!({})).await;
        let receiver = Receiver::answering(500);
        for (retry_seconds, is_dead) in [(0, true), (3600, false)] {
            let settings = tempfile::NamedTempFile::new().unwrap();
            fs::write(&settings, format!("webhooks.retry_seconds = [{retry_seconds}]")).unwrap();
            let mut command = serve(&self.shop.database.url, &endpoint(&receiver));
            let _sender = Server::run(command.arg("--config").arg(settings.path())).unwrap();
            self.place("c-4", &[(UNTOLD, 1)], json!({"confirm": true})).await;
            let failed = format!("/v1/admin/webhooks/failed?dead={is_dead}");
            eventually("a failed webhook", async || self.shop.list(&failed).await.pop()).await;
        }
        self.place("c-4", &[(UNTOLD, 1)], json!({"confirm": true})).await;
    }

    async fn running_hold(&mut self) {
        self.shop.add_item(LAPSING, 1, json!({})).await;
        self.shop.place(LAPSING, cart(LAPSING, &[(LAPSING, 1)])).await.expect(201);
    }

    async fn read_everything(&mut self) {
        // No further than its present end, since the running hold will add to it.
        let feed = self.shop.list("/v1/events").await;
        self.get(&format!("/v1/events?limit={}", feed.len())).await;
        let document = json!(stockade::http::openapi());
        for kind in document["components"]["schemas"]["EventKind"]["enum"].as_array().unwrap() {
            assert!(feed.iter().any(|event| event["type"] == *kind), "no event is {kind}");
        }
        for path in [
            "/v1/sales",
            "/v1/items",
            "/v1/orders",
            "/v1/orders?sale=spring&status=refunded",
            "/v1/orders?payment_reference=pay-1",
            "/v1/orders?sku=PROP",
            "/v1/refunds-due",
            "/v1/admin/items/SHOE/history",
            "/v1/admin/items/FREE/history",
            "/v1/admin/webhooks/failed",
        ] {
            self.get(path).await;
        }
        let views = "SELECT viewname::text FROM pg_views WHERE schemaname = 'stockade_reports'";
        let views = connect(&self.shop.database.url).await.query(views, &[]).await.unwrap();
        self.questions.extend(views.iter().map(|view| Question::Report(view.get(0))));
    }
}

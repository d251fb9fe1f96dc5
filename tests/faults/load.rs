//! Buyers who keep a few scarce items selling out, retry as the manual says, and record it all.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use tokio::task::JoinHandle;

use super::{
    checker::{self, Breach},
    history::{BUYER_LIMIT, Call, History, LIMITED, Plan, Purchase, Restock, SKUS},
    seed,
};
use crate::harness::{Answer, Client, Database, Server, Value, cart, eventually, json, with};

const CLIENTS: usize = 12;
const RESTOCK_UNITS: i64 = 15;
const PAUSE: Duration = Duration::from_millis(20);

pub struct Load {
    shared: Arc<Shared>,
    clients: Vec<JoinHandle<()>>,
    random: StdRng,
}

#[derive(Default)]
struct Shared {
    replicas: Mutex<Vec<Client>>,
    history: Mutex<History>,
    /// Orders answered, for each of `SKUS`.
    placed: [AtomicUsize; 3],
    /// How often each answer came, retries included.
    answers: Mutex<BTreeMap<String, usize>>,
    serial: AtomicUsize,
    hanging_up: AtomicBool,
    stopping: AtomicBool,
}

impl Shared {
    fn tally(&self, answer: Option<&Answer>) {
        let name = answer.map_or("none".into(), |it| format!("{} {}", it.status, it.code()));
        *self.answers.lock().unwrap().entry(name.trim().into()).or_default() += 1;
    }
}

impl Load {
    pub async fn start(replicas: &[Server]) -> Self {
        println!("STOCKADE_FAULT_SEED={}", seed());
        replicas[0].add_sale("drop", json!({})).await;
        for sku in SKUS {
            let limit = json!({"sale": "drop", "per_buyer_limit": BUYER_LIMIT});
            replicas[0].add_item(sku, 0, if sku == LIMITED { limit } else { json!({}) }).await;
        }
        let replicas = Mutex::new(replicas.iter().map(|server| Client::clone(server)).collect());
        let shared = Arc::new(Shared { replicas, ..Shared::default() });
        let mut random = StdRng::seed_from_u64(seed());
        let client = |home| tokio::spawn(Shopper::new(&shared, home, &mut random).run());
        Self { clients: (0..CLIENTS).map(client).collect(), shared, random }
    }

    /// Sends the requests for one replica to another, as a load balancer would.
    pub fn replace(&self, index: usize, replica: &Client) {
        self.shared.replicas.lock().unwrap()[index] = replica.clone();
    }

    /// From now on, clients often close their connection instead of waiting for the answer.
    pub fn start_hanging_up(&self) {
        self.shared.hanging_up.store(true, Relaxed);
    }

    /// How often clients have had an answer such as `201`, `409 sold_out` or `none`.
    pub fn seen(&self, answer: &str) -> usize {
        self.shared.answers.lock().unwrap().get(answer).copied().unwrap_or(0)
    }

    /// Waits until every item has sold more than could have been in flight.
    pub async fn progress(&mut self) {
        let placed = || self.shared.placed.each_ref().map(|count| count.load(Relaxed));
        let goals = placed().map(|count| count + CLIENTS + self.random.random_range(1..CLIENTS));
        let reached = || placed().iter().zip(goals).all(|(&count, goal)| count >= goal);
        eventually("orders go on for every item", async || reached().then_some(())).await;
    }

    /// Stops the clients, buys whatever is left, and judges the history.
    pub async fn finish(mut self, database: &Database) -> Vec<Breach> {
        self.shared.stopping.store(true, Relaxed);
        join_all(self.clients).await.into_iter().for_each(Result::unwrap);
        self.shared.hanging_up.store(false, Relaxed);

        let last = Shopper::new(&self.shared, 0, &mut self.random);
        // A crowd on every replica races for the last units, and no restock hides what it takes.
        let crowd: Vec<_> =
            (0..CLIENTS).map(|home| Shopper::new(&self.shared, home, &mut self.random)).collect();
        for sku in SKUS {
            last.restock(sku).await;
            let rush = async |shopper: &Shopper| {
                while !shopper.buy(vec![(sku, 1)], Plan::Hold, 1, true).await {}
            };
            join_all(crowd.iter().map(rush)).await;
        }
        let lapsing = "SELECT count(*) FROM stockade_reports.orders
                       WHERE status = 'held' AND expires_at < created_at + interval '1 minute'";
        // Twice, since a request that was given up on may land during the first pass.
        for _ in 0..2 {
            let lapsed = async || (database.number(lapsing).await == 0).then_some(());
            eventually("the brief holds expire", lapsed).await;
            for sku in SKUS {
                while !last.buy(vec![(sku, 1)], Plan::Hold, 1, true).await {}
            }
        }
        println!("answers: {:?}", self.shared.answers.lock().unwrap());
        let history = std::mem::take(&mut *self.shared.history.lock().unwrap());
        checker::check(&history, &last.replica(0), database).await
    }

    pub async fn assert_promises_held(mut self, database: &Database) {
        self.progress().await;
        let breaches = self.finish(database).await;
        assert!(breaches.is_empty(), "{:#?}", &breaches[..breaches.len().min(20)]);
    }
}

struct Shopper {
    shared: Arc<Shared>,
    /// The replica that it tries first.
    home: usize,
    random: StdRng,
}

impl Shopper {
    fn new(shared: &Arc<Shared>, home: usize, random: &mut StdRng) -> Self {
        Self { shared: shared.clone(), home, random: StdRng::from_rng(random) }
    }

    async fn run(mut self) {
        use Plan::*;
        let [left, right, _] = SKUS;
        let carts: [&[_]; _] =
            [&[left], &[right], &[left, right], &[right, left], &[LIMITED], &[LIMITED]];
        while !self.shared.stopping.load(Relaxed) {
            let random = &mut self.random;
            let skus = carts.choose(random).unwrap();
            let lines = skus.iter().map(|&sku| (sku, random.random_range(1..=2))).collect();
            let plan = *[Hold, Confirm, Confirm, Cancel, Lapse].choose(random).unwrap();
            // Half of the clients keep to one replica, so that a frozen one cannot hold them all.
            let copies = if self.home >= CLIENTS / 2 && random.random_bool(0.4) { 2 } else { 1 };
            let persistent = random.random_bool(0.7);
            let all_gone = self.buy(lines, plan, copies, persistent).await;
            if all_gone && self.random.random_bool(0.2) {
                self.restock(skus[0]).await;
            }
        }
    }

    /// Says whether it was refused because nothing is left.
    async fn buy(
        &self,
        lines: Vec<(&'static str, i64)>,
        plan: Plan,
        copies: usize,
        persistent: bool,
    ) -> bool {
        // Neighbouring purchases share a buyer, and so race for that buyer's limit.
        let serial = self.shared.serial.fetch_add(1, Relaxed);
        let (buyer, key) = (format!("buyer-{}", serial / 6), format!("key-{serial}"));
        let hold = json!({"hold_seconds": if plan == Plan::Lapse { 1 } else { 86_400 }});
        let body = with(cart(&buyer, &lines), hold);
        let place = |copy| self.call(copy, "/v1/orders", &key, &body, persistent);
        let placings = join_all((0..copies).map(place)).await;
        let all_gone = matches!(placings[0].answer.code(), "sold_out" | "all_held");
        let mut purchase = Purchase { buyer, key, lines, plan, placings, closing: None };

        let order = purchase.orders().next().cloned();
        if let Some(order) = order {
            for (count, sku) in self.shared.placed.iter().zip(SKUS) {
                count.fetch_add(usize::from(purchase.units(sku) > 0), Relaxed);
            }
            purchase.closing = self.close(&order, &purchase, persistent).await;
        }
        let gave_up = purchase.placings[0].answer.status >= 500;
        self.shared.history.lock().unwrap().purchases.push(purchase);
        if gave_up {
            tokio::time::sleep(PAUSE).await;
        }
        all_gone
    }

    async fn close(&self, order: &Value, purchase: &Purchase, persistent: bool) -> Option<Call> {
        let (action, body) = match purchase.plan {
            Plan::Confirm => ("confirm", json!({"payment_reference": purchase.key})),
            Plan::Cancel => ("cancel", json!({})),
            Plan::Hold | Plan::Lapse => return None,
        };
        let path = format!("/v1/orders/{}/{action}", order["id"].as_str().unwrap());
        Some(self.call(0, &path, &purchase.key, &body, persistent).await)
    }

    async fn restock(&self, sku: &'static str) {
        let key = format!("restock-{}", self.shared.serial.fetch_add(1, Relaxed));
        let (path, body) =
            (format!("/v1/admin/items/{sku}/restock"), json!({"quantity": RESTOCK_UNITS}));
        let call = self.call(0, &path, &key, &body, true).await;
        let restock = Restock { sku, units: RESTOCK_UNITS, call };
        self.shared.history.lock().unwrap().restocks.push(restock);
    }

    /// Retries on one replica after another. Unless `persistent`, it gives up when it is told that
    /// nothing was done, which the checker then holds the server to.
    async fn call(
        &self,
        first: usize,
        path: &str,
        key: &str,
        body: &Value,
        persistent: bool,
    ) -> Call {
        let (sent, mut uncertain, mut attempt) = (Instant::now(), false, first);
        loop {
            let request = self.replica(attempt).keyed(path, key, body);
            let answer = Answer::try_to(request.timeout(self.patience(attempt - first))).await;
            self.shared.tally(answer.as_ref().ok());
            match answer {
                Err(error) => uncertain |= !error.is_connect(),
                Ok(answer) if answer.code() == "outcome_unknown" => uncertain = true,
                Ok(answer) if answer.status == 503 && (persistent || uncertain) => {}
                Ok(answer) => return Call { sent, answered: Instant::now(), answer, uncertain },
            }
            assert!(sent.elapsed() < Duration::from_secs(120), "{path} never got a verdict");
            attempt += 1;
            tokio::time::sleep(PAUSE).await;
        }
    }

    fn patience(&self, retries: usize) -> Duration {
        match self.shared.hanging_up.load(Relaxed) && retries < 2 {
            true => Duration::from_micros(rand::random_range(0..10_000)),
            false => Duration::from_secs(30),
        }
    }

    fn replica(&self, offset: usize) -> Client {
        let replicas = self.shared.replicas.lock().unwrap();
        replicas[(self.home + offset) % replicas.len()].clone()
    }
}

//! Judges a history against what the database ends up with. It shares no code with the server.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

use super::history::{BUYER_LIMIT, History, LIMITED, Plan, Purchase, SKUS};
use crate::harness::{Client, Database, Value, connect};

#[derive(Debug, PartialEq, Clone, Copy)]
pub enum Kind {
    Lost,
    Doubled,
    /// Something took effect although its caller was told that it had not.
    Phantom,
    Oversold,
    FalseRefusal,
    Miscounted,
    UnexpectedAnswer,
    Feed,
    Audit,
}

pub type Breach = (Kind, String);

struct Stored {
    id: String,
    status: String,
    payments: i64,
    lines: BTreeSet<(String, i64)>,
}

/// Every unit has to have been asked for by now, and nothing may be in flight.
pub async fn check(history: &History, shop: &Client, database: &Database) -> Vec<Breach> {
    let mut checker = Checker { history, orders: Vec::new(), breaches: Vec::new() };
    let mut stored = stored_orders(database).await;
    for purchase in &history.purchases {
        checker.answers(purchase);
        checker.order(purchase, stored.remove(&purchase.key).unwrap_or_default());
    }
    checker.require(stored.is_empty(), Kind::Phantom, format!("unasked: {:?}", stored.keys()));
    for sku in SKUS {
        checker.stock_over_time(sku);
        checker.final_counts(sku, shop.counts(sku).await);
    }
    checker.buyer_limits();
    checker.feed(&whole_feed(shop).await);
    let audit = shop.get("/v1/admin/audit").await;
    checker.require(audit.body["ok"] == true, Kind::Audit, audit.text);
    checker.breaches
}

struct Checker<'a> {
    history: &'a History,
    /// The purchases that left an order.
    orders: Vec<(&'a Purchase, Stored)>,
    breaches: Vec<Breach>,
}

impl<'a> Checker<'a> {
    fn require(&mut self, holds: bool, kind: Kind, detail: impl Into<String>) {
        if !holds {
            self.breaches.push((kind, detail.into()));
        }
    }

    fn answers(&mut self, purchase: &Purchase) {
        let refusals = ["sold_out", "all_held", "insufficient_stock", "buyer_limit_reached"];
        let placings = purchase.placings.iter().map(|call| (call, &refusals[..]));
        for (call, refusals) in placings.chain(purchase.closing.iter().map(|call| (call, &[][..])))
        {
            let answer = &call.answer;
            let expected = call.succeeded()
                || refusals.contains(&answer.code())
                || (answer.status == 503 && answer.header("retry-after").is_some());
            self.require(expected, Kind::UnexpectedAnswer, &answer.text);
        }
    }

    fn order(&mut self, purchase: &'a Purchase, mut stored: Vec<Stored>) {
        let key = &purchase.key;
        let answered: BTreeSet<_> = purchase.orders().map(|order| order["id"].as_str()).collect();
        self.require(answered.len() <= 1 && stored.len() <= 1, Kind::Doubled, key);
        let Some(order) = stored.pop() else {
            return self.require(answered.is_empty(), Kind::Lost, key);
        };
        match answered.first() {
            Some(&id) => self.require(id == Some(&order.id), Kind::Lost, key),
            None => {
                let possible = purchase.placings.iter().any(|call| call.uncertain);
                self.require(possible, Kind::Phantom, key);
            }
        }
        let lines = purchase.lines.iter().map(|&(sku, units)| (sku.to_owned(), units)).collect();
        self.require(order.lines == lines, Kind::Miscounted, format!("the lines of {key}"));

        let closed = purchase.closing.as_ref().is_some_and(|call| call.succeeded());
        let expected = match purchase.plan {
            Plan::Confirm if closed => ("confirmed", 1),
            Plan::Cancel if closed => ("cancelled", 0),
            Plan::Lapse => ("expired", 0),
            _ => ("held", 0),
        };
        let found = (order.status.as_str(), order.payments);
        let kind = if closed { Kind::Lost } else { Kind::Phantom };
        self.require(found == expected, kind, format!("{key} is {found:?}, not {expected:?}"));
        self.orders.push((purchase, order));
    }

    /// Each change happened at some moment between its request and its answer. That bounds the
    /// stock at every moment, from above and from below.
    fn stock_over_time(&mut self, sku: &str) {
        let (mut most, mut least_gained, mut most_taken) = (Vec::new(), Vec::new(), Vec::new());
        for restock in self.history.restocks.iter().filter(|restock| restock.sku == sku) {
            most.push((restock.call.sent, restock.units));
            least_gained.push((restock.call.answered, restock.units));
        }
        for (purchase, order) in &self.orders {
            let (units, calls) = (purchase.units(sku), purchase.placings.iter());
            let sent = calls.clone().map(|call| call.sent).min().unwrap();
            let answered = calls.filter(|call| call.succeeded()).map(|call| call.answered).min();
            most_taken.push((sent, units));
            most.extend(answered.map(|at| (at, -units)));
            match (order.status.as_str(), &purchase.closing) {
                ("expired", _) => most.extend(answered.map(|_| (sent, units))),
                ("cancelled", Some(cancel)) => {
                    most.push((cancel.sent, units));
                    least_gained.push((cancel.answered, units));
                }
                _ => {}
            }
        }
        let lowest = Running::of(most).0.iter().map(|&(_, units)| units).min().unwrap_or(0);
        self.require(lowest >= 0, Kind::Oversold, format!("{sku} was at {lowest} or less"));

        let (gained, taken) = (Running::of(least_gained), Running::of(most_taken));
        for purchase in &self.history.purchases {
            for call in &purchase.placings {
                let problem = &call.answer.body;
                if problem["sku"] == sku && problem["available"].is_number() {
                    let surely = gained.at(call.sent) - taken.at(call.answered);
                    let detail = format!("{} was refused with {surely} of {sku}", purchase.key);
                    self.require(surely < purchase.units(sku), Kind::FalseRefusal, detail);
                }
            }
        }
    }

    fn final_counts(&mut self, sku: &str, counts: [i64; 3]) {
        let restocks = self.history.restocks.iter().filter(|restock| restock.sku == sku);
        let supply: i64 = restocks.map(|restock| restock.units).sum();
        let [held, sold] = ["held", "confirmed"].map(|status| -> i64 {
            let orders = self.orders.iter().filter(|(_, order)| order.status == status);
            orders.map(|(purchase, _)| purchase.units(sku)).sum()
        });
        let detail = format!("{sku}: {held} held and {sold} sold of {supply}; counts {counts:?}");
        self.require(held + sold <= supply, Kind::Oversold, &detail);
        self.require(held + sold >= supply, Kind::FalseRefusal, &detail);
        self.require(counts == [0, held, sold], Kind::Miscounted, detail);
    }

    fn buyer_limits(&mut self) {
        let mut used = BTreeMap::<&str, i64>::new();
        for (purchase, order) in &self.orders {
            if matches!(order.status.as_str(), "held" | "confirmed") {
                *used.entry(&purchase.buyer).or_default() += purchase.units(LIMITED);
            }
        }
        for (buyer, units) in used {
            self.require(units <= BUYER_LIMIT, Kind::Oversold, format!("{buyer} has {units}"));
        }
    }

    fn feed(&mut self, events: &[Value]) {
        let mut told = BTreeMap::<Option<&str>, Vec<String>>::new();
        for event in events {
            let kind = event["type"].as_str().unwrap().to_owned();
            told.entry(event["data"]["order_id"].as_str()).or_default().push(kind);
        }
        let mut expected = BTreeMap::new();
        expected.insert(None, vec!["item.restocked".to_owned(); self.history.restocks.len()]);
        for (_, order) in &self.orders {
            let mut kinds = vec!["order.held".to_owned(), format!("order.{}", order.status)];
            kinds.dedup();
            expected.insert(Some(order.id.as_str()), kinds);
        }
        for id in told.keys().chain(expected.keys()).collect::<BTreeSet<_>>() {
            let (told, expected) = (told.get(id), expected.get(id));
            if told != expected {
                self.breaches.push((Kind::Feed, format!("{id:?}: {told:?}, not {expected:?}")));
            }
        }
    }
}

/// Running totals, by time.
struct Running(Vec<(Instant, i64)>);

impl Running {
    fn of(mut changes: Vec<(Instant, i64)>) -> Self {
        changes.sort_by_key(|&(at, units)| (at, -units));
        for index in 1..changes.len() {
            changes[index].1 += changes[index - 1].1;
        }
        Self(changes)
    }

    fn at(&self, moment: Instant) -> i64 {
        self.0[..self.0.partition_point(|&(at, _)| at <= moment)].last().map_or(0, |last| last.1)
    }
}

async fn stored_orders(database: &Database) -> BTreeMap<String, Vec<Stored>> {
    let sql = "SELECT key, replace(id::text, '-', ''), status::text, skus, quantities,
                      (SELECT count(*) FROM stockade.payments WHERE order_id = o.id)
               FROM stockade.orders o";
    let mut orders = BTreeMap::<_, Vec<_>>::new();
    for row in connect(&database.url).await.query_typed(sql, &[]).await.unwrap() {
        let (skus, quantities): (Vec<String>, Vec<i64>) = (row.get(3), row.get(4));
        let lines = skus.into_iter().zip(quantities).collect();
        let order = Stored { id: row.get(1), status: row.get(2), payments: row.get(5), lines };
        orders.entry(row.get(0)).or_default().push(order);
    }
    orders
}

async fn whole_feed(shop: &Client) -> Vec<Value> {
    let (mut events, mut after) = (Vec::new(), "0".to_owned());
    loop {
        let page = shop.get(&format!("/v1/events?limit=1000&after={after}")).await.expect(200);
        match page["data"].as_array().unwrap().as_slice() {
            [] => return events,
            more => events.extend_from_slice(more),
        }
        after = page["next"].as_str().unwrap().into();
    }
}

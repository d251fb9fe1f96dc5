//! What buyers were told, checked against what the server stored.

use std::hash::Hash;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::crowd::Heard;
use crate::{cli::output::counted, domain::Status};

#[derive(Deserialize)]
pub struct Counts {
    available: i64,
    pub held: i64,
    sold: i64,
}

/// Every order of a rehearsal is for one unit.
#[derive(Deserialize)]
pub struct StoredOrder {
    id: String,
    buyer: String,
    status: Status,
}

pub struct Evidence {
    pub units: i64,
    pub heard: Heard,
    /// Read after every abandoned hold should have expired.
    pub held_after_rush: i64,
    pub counts: Counts,
    pub orders: Vec<StoredOrder>,
    pub findings: usize,
}

#[derive(Serialize)]
pub struct Promise {
    pub promise: &'static str,
    pub kept: bool,
    pub evidence: String,
}

impl Evidence {
    pub fn check(&self) -> Vec<Promise> {
        let checks = [
            ("Nothing is oversold", self.not_oversold()),
            ("Every unit is sold in the end", self.sold_out()),
            ("A repeated request makes one order", self.one_order_a_key()),
            ("No buyer gets more than the limit", self.within_limit()),
            ("Every answered order and payment is stored", self.stored()),
            ("Abandoned holds go back on sale", self.holds_returned()),
            ("The counts add up", self.counts_add_up()),
            ("Every request gets a proper answer", self.answered()),
        ];
        checks.map(|(promise, (kept, evidence))| Promise { promise, kept, evidence }).into()
    }

    fn with_status(&self, status: Status) -> impl Iterator<Item = &StoredOrder> {
        self.orders.iter().filter(move |order| order.status == status)
    }

    fn not_oversold(&self) -> (bool, String) {
        let paid = self.heard.paid.len().max(self.with_status(Status::Confirmed).count()) as i64;
        (paid <= self.units, format!("{paid} paid for, of {}", self.units))
    }

    fn sold_out(&self) -> (bool, String) {
        let unsold = (self.units - self.with_status(Status::Confirmed).count() as i64).max(0);
        (unsold == 0, format!("{unsold} unsold"))
    }

    /// A stored order that no buyer was told of means that a retry made a second order.
    fn one_order_a_key(&self) -> (bool, String) {
        let distinct: HashSet<_> = self.heard.accepted.iter().collect();
        let heard_of: HashSet<_> = distinct.iter().map(|(_, id)| id).collect();
        let unheard = self.orders.iter().filter(|order| !heard_of.contains(&order.id)).count();
        let unexplained = unheard.saturating_sub(self.heard.failures.len());
        let extra = repeats(distinct.iter().map(|(key, _)| key)) + unexplained;
        let replays = counted(self.heard.accepted.len() - distinct.len(), "repeat");
        (extra == 0, format!("{replays}, {}", counted(extra, "extra order")))
    }

    fn within_limit(&self) -> (bool, String) {
        let live = self.with_status(Status::Confirmed).chain(self.with_status(Status::Held));
        let over = repeats(live.map(|order| &order.buyer));
        (over == 0, format!("{} over", counted(over, "unit")))
    }

    fn stored(&self) -> (bool, String) {
        let stored: HashMap<_, _> =
            self.orders.iter().map(|order| (&order.id, order.status)).collect();
        let accepted: HashSet<_> = self.heard.accepted.iter().map(|(_, id)| id).collect();
        let is_lost = |id: &String| match stored.get(id) {
            Some(status) => self.heard.paid.contains(id) && *status != Status::Confirmed,
            None => true,
        };
        let lost = accepted.iter().filter(|id| is_lost(id)).count();
        (lost == 0, format!("{lost} lost, of {}", counted(accepted.len(), "order")))
    }

    fn holds_returned(&self) -> (bool, String) {
        let expired = self.with_status(Status::Expired).count();
        (self.held_after_rush == 0, format!("{expired} expired, {} stuck", self.held_after_rush))
    }

    fn counts_add_up(&self) -> (bool, String) {
        let Counts { available, held, sold } = self.counts;
        let ordered =
            [Status::Held, Status::Confirmed].map(|status| self.with_status(status).count() as i64);
        let kept =
            available + held + sold == self.units && [held, sold] == ordered && self.findings == 0;
        let findings = counted(self.findings, "audit finding");
        (kept, format!("{available} available, {held} held, {sold} sold, {findings}"))
    }

    fn answered(&self) -> (bool, String) {
        match &self.heard.failures[..] {
            [] => (true, "0 failed".into()),
            all @ [first, ..] => (false, format!("{} failed; first, {first}", all.len())),
        }
    }
}

/// How many values are the same as an earlier one.
fn repeats<T: Hash + Eq + Copy>(values: impl Iterator<Item = T>) -> usize {
    let mut seen = HashSet::default();
    values.filter(|value| !seen.insert(*value)).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(id: &str, buyer: &str, status: Status) -> StoredOrder {
        StoredOrder { id: id.into(), buyer: buyer.into(), status }
    }

    /// Two units: one bought with a double click, and one abandoned and then bought.
    fn sound() -> Evidence {
        let mut heard = Heard::default();
        let accepted = [(0, "a"), (0, "a"), (1, "b"), (2, "c")];
        heard.accepted = accepted.map(|(buyer, id)| ((buyer, 0), id.into())).into();
        heard.paid = ["a".into(), "c".into()].into_iter().collect();
        let orders = vec![
            order("a", "0", Status::Confirmed),
            order("b", "1", Status::Expired),
            order("c", "2", Status::Confirmed),
        ];
        let counts = Counts { available: 0, held: 0, sold: 2 };
        Evidence { units: 2, heard, held_after_rush: 0, counts, orders, findings: 0 }
    }

    #[test]
    fn each_promise_is_broken_by_its_own_kind_of_fault() {
        assert!(sound().check().iter().all(|promise| promise.kept));
        type Fault = fn(&mut Evidence);
        let faults: [(&str, Fault); 11] = [
            ("oversold", |seen| seen.units = 1),
            ("sold in the end", |seen| seen.units = 3),
            ("one order", |seen| seen.heard.accepted[2].0 = (0, 0)),
            ("one order", |seen| seen.orders.push(order("d", "1", Status::Expired))),
            ("limit", |seen| seen.orders[2].buyer = "0".into()),
            ("is stored", |seen| drop(seen.orders.remove(1))),
            ("is stored", |seen| seen.orders[0].status = Status::Expired),
            ("Abandoned", |seen| seen.held_after_rush = 1),
            ("add up", |seen| seen.counts.available = 1),
            ("add up", |seen| seen.findings = 1),
            ("proper answer", |seen| seen.heard.failures.push("an order got 500".into())),
        ];
        for (words, fault) in faults {
            let mut evidence = sound();
            fault(&mut evidence);
            let promises = evidence.check();
            assert!(promises.iter().any(|p| !p.kept && p.promise.contains(words)), "{words}");
        }
    }
}

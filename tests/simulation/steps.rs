//! What can happen in a run. Names come from small pools, so that they collide often.

use rand::{
    RngExt, SeedableRng,
    rngs::StdRng,
    seq::{IndexedRandom, IteratorRandom},
};

use super::{
    TICK,
    model::{Item, Model, Sale},
};
use crate::harness::{Value, json};

pub type Name = &'static str;
pub type Lines = Vec<(Name, i64)>;

pub const SKUS: [Name; 4] = ["A", "B", "C", "D"];
pub const SALES: [Name; 2] = ["may", "june"];
const BUYERS: [Name; 4] = ["ann", "bob", "cat", "dan"];

#[derive(Debug, Clone)]
pub enum Step {
    Place(Cart),
    /// Orders are numbered as they were placed.
    Change(usize, Change),
    Restock(Name, String, Restock),
    EditItem(Name, Item),
    EditSale(Name, Sale),
    Jump(i64),
}

#[derive(Debug, Clone)]
pub struct Cart {
    pub buyer: Name,
    pub key: String,
    pub lines: Lines,
    pub hold: Option<i64>,
    pub confirm: bool,
    pub reference: Option<String>,
    /// Sent with a buyer token.
    pub from_buyer: bool,
    pub pass: Option<Pass>,
}

/// A sale, and a number that tells this pass from the buyer's others.
pub type Pass = (Name, i64);

#[derive(Debug, Clone)]
pub enum Change {
    Pay {
        reference: String,
        amount: Option<i64>,
    },
    Cancel,
    Extend(i64),
    /// The sweep looks at the order, which may not be due.
    Sweep,
    Refund(String, Refund),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Refund {
    pub restock: bool,
    pub lines: Option<Lines>,
    pub reference: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Restock {
    Add(i64),
    Set { to: i64, available: i64, total: i64 },
    Count { unsold: i64, as_of: Option<i64> },
}

pub struct Dice {
    random: StdRng,
    /// Whether there are buyer tokens, waiting rooms and passes.
    browsers: bool,
}

impl Dice {
    pub fn new(seed: u64, browsers: bool) -> Self {
        Self { random: StdRng::seed_from_u64(seed), browsers }
    }

    /// Only the first `known` orders have been answered, and so have an id to act on.
    pub fn step(&mut self, model: &Model, known: usize) -> Step {
        match self.between(0, 99) {
            0..38 if known > 0 => {
                let reach = if self.chance(0.8) { known.min(6) } else { known };
                let order = known - self.between(1, reach as i64) as usize;
                Step::Change(order, self.change(model, order))
            }
            0..76 => Step::Place(self.cart(model)),
            76..85 => self.restock(model),
            85..89 => Step::EditItem(self.pick(&SKUS), self.item(model.now)),
            89..93 => Step::EditSale(self.pick(&SALES), self.sale(model)),
            _ => Step::Jump(self.ticks(1, 3)),
        }
    }

    fn cart(&mut self, model: &Model) -> Cart {
        let earlier = model.orders.choose(&mut self.random).map(|order| order.cart.clone());
        if let Some(earlier) = earlier.filter(|_| self.chance(0.1)) {
            let confirm = earlier.confirm || self.chance(0.1);
            let reference = match confirm && self.chance(0.3) {
                true => self.maybe(0.5, |dice| dice.key(300)),
                false => earlier.reference.clone(),
            };
            return Cart { confirm, reference, from_buyer: self.in_browser(0.3), ..earlier };
        }
        let (confirm, size) = (self.chance(0.15), self.pick(&[1, 1, 1, 2, 2, 3]));
        let line = |_| {
            let sku = if self.chance(0.01) { "UNKNOWN" } else { self.pick(&SKUS) };
            (sku, self.between(1, 3))
        };
        Cart {
            lines: (0..size).map(line).collect(),
            buyer: self.pick(&BUYERS),
            key: self.key(200),
            hold: self.maybe(0.5, |dice| dice.ticks(1, 6)),
            confirm,
            reference: self.maybe(if confirm { 0.5 } else { 0.0 }, |dice| dice.key(300)),
            from_buyer: self.in_browser(0.2),
            pass: self.in_browser(0.9).then(|| {
                let sale = if self.chance(0.8) { SALES[0] } else { SALES[1] };
                (sale, model.now / (8 * TICK) + self.between(0, 1))
            }),
        }
    }

    fn change(&mut self, model: &Model, order: usize) -> Change {
        let order = &model.orders[order];
        match self.between(0, 9) {
            0..4 => {
                let repeat =
                    order.payments.choose(&mut self.random).map(|(earlier, _)| earlier.clone());
                Change::Pay {
                    reference: repeat.filter(|_| self.chance(0.6)).unwrap_or_else(|| self.key(300)),
                    amount: self.maybe(0.2, |dice| order.total.unwrap_or(0) + dice.between(0, 1)),
                }
            }
            4 => Change::Cancel,
            5 => Change::Extend(self.ticks(1, 6)),
            6 => Change::Sweep,
            _ => {
                let line =
                    |dice: &mut Self| vec![(dice.pick(&order.cart.lines).0, dice.between(1, 2))];
                let lines = self.maybe(0.6, line);
                let reference = self.maybe(0.6, |dice| dice.key(2));
                Change::Refund(self.key(3), Refund { restock: self.chance(0.7), lines, reference })
            }
        }
    }

    fn restock(&mut self, model: &Model) -> Step {
        let sku = self.pick(&SKUS);
        let restock = match self.between(0, 9) {
            0..5 => Restock::Add(self.between(-3, 8)),
            5..7 => Restock::Set {
                to: self.between(0, 8),
                available: model.available(sku) + i64::from(self.chance(0.2)),
                total: model.total(sku) + i64::from(self.chance(0.2)),
            },
            // Between two ticks, so that it is plain what happened before the count and what after.
            _ => Restock::Count {
                unsold: self.between(0, 10),
                as_of: self.maybe(0.6, |dice| model.now + dice.ticks(-5, 0) + TICK / 2),
            },
        };
        let earlier = model.restocks.keys().choose(&mut self.random).filter(|_| self.chance(0.1));
        match earlier {
            Some(id @ (sku, key)) => Step::Restock(sku, key.clone(), model.restocks[id]),
            None => Step::Restock(sku, self.key(40), restock),
        }
    }

    fn item(&mut self, now: i64) -> Item {
        let sale = self.pick(&[None, Some("may"), Some("may"), Some("may"), Some("june")]);
        let narrowed = if sale.is_some() { 0.2 } else { 0.0 };
        Item {
            sale,
            price: self.maybe(0.8, |dice| dice.between(0, 99)),
            limit: self.maybe(0.4, |dice| dice.between(1, 8)),
            starts: self.maybe(narrowed, |dice| now + dice.ticks(-1, 2)),
            ends: self.maybe(narrowed, |dice| now + dice.ticks(3, 9)),
        }
    }

    fn sale(&mut self, model: &Model) -> Sale {
        let taken = model.units(|order, _| order.sale == Some("may"));
        Sale {
            starts: model.now + self.ticks(-4, 1),
            ends: self.maybe(0.2, |dice| model.now + dice.ticks(2, 9)),
            paused: self.chance(0.1),
            limit: self.maybe(0.4, |dice| dice.between(2, 14)),
            capacity: self.maybe(0.4, |dice| dice.between(0, taken.held + taken.sold + 10)),
            hold: self.maybe(0.5, |dice| dice.ticks(1, 4)),
            queued: self.in_browser(0.5),
        }
    }

    fn in_browser(&mut self, probability: f64) -> bool {
        self.browsers && self.chance(probability)
    }

    pub fn between(&mut self, least: i64, most: i64) -> i64 {
        self.random.random_range(least..=most)
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.random.random_bool(probability)
    }

    fn ticks(&mut self, least: i64, most: i64) -> i64 {
        self.between(least, most) * TICK
    }

    fn key(&mut self, pool: i64) -> String {
        self.between(1, pool).to_string()
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.random).unwrap()
    }

    fn maybe<T>(&mut self, probability: f64, draw: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.chance(probability).then(|| draw(self))
    }
}

pub fn money(amount: Option<i64>) -> Value {
    json!(amount.map(|amount| json!({"amount": amount, "currency": "EUR"})))
}

fn units(lines: &Lines) -> Value {
    lines.iter().map(|(sku, quantity)| json!({"sku": sku, "quantity": quantity})).collect()
}

impl Step {
    /// The request's body. `at` turns the model's time into the system's.
    pub fn body(&self, at: impl Fn(i64) -> String) -> Value {
        match self {
            Self::Place(cart) => json!({
                "buyer": cart.buyer, "lines": units(&cart.lines), "hold_seconds": cart.hold,
                "confirm": cart.confirm, "payment_reference": cart.reference,
            }),
            Self::Change(_, Change::Pay { reference, amount }) => {
                json!({"payment_reference": reference, "amount": money(*amount)})
            }
            Self::Change(_, Change::Extend(seconds)) => json!({"hold_seconds": seconds}),
            Self::Change(_, Change::Refund(_, Refund { restock, lines, reference })) => {
                json!({"restock": restock, "lines": lines.as_ref().map(units), "reference": reference})
            }
            Self::Restock(_, _, Restock::Add(quantity)) => json!({"quantity": quantity}),
            Self::Restock(_, _, Restock::Set { to, available, total }) => {
                json!({"set_available": to, "expected_available": available, "expected_total": total})
            }
            Self::Restock(_, _, Restock::Count { unsold, as_of }) => {
                json!({"set_unsold": unsold, "as_of": as_of.map(&at)})
            }
            Self::EditItem(_, item) => json!({
                "sale": item.sale, "price": money(item.price), "per_buyer_limit": item.limit,
                "starts_at": item.starts.map(&at), "ends_at": item.ends.map(&at),
            }),
            Self::EditSale(_, sale) => json!({
                "starts_at": at(sale.starts), "ends_at": sale.ends.map(&at), "paused": sale.paused,
                "per_buyer_limit": sale.limit, "capacity": sale.capacity, "hold_seconds": sale.hold,
                "admission": if sale.queued { "queue" } else { "open" },
            }),
            Self::Change(_, Change::Cancel | Change::Sweep) | Self::Jump(_) => json!({}),
        }
    }
}

//! What can happen in a run. Names come from small pools, so that they collide often.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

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
}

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
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Restock {
    Add(i64),
    Set { to: i64, available: i64, total: i64 },
}

pub struct Dice(pub StdRng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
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
        let earlier = model.orders.choose(&mut self.0).map(|order| order.cart.clone());
        if let Some(earlier) = earlier.filter(|_| self.chance(0.1)) {
            return Cart { confirm: earlier.confirm || self.chance(0.1), ..earlier };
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
        }
    }

    fn change(&mut self, model: &Model, order: usize) -> Change {
        let order = &model.orders[order];
        match self.between(0, 9) {
            0..4 => {
                let repeat = order.payments.choose(&mut self.0).map(|(earlier, _)| earlier.clone());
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
                Change::Refund(self.key(3), Refund { restock: self.chance(0.7), lines })
            }
        }
    }

    fn restock(&mut self, model: &Model) -> Step {
        let sku = self.pick(&SKUS);
        let restock = match self.chance(0.7) {
            true => Restock::Add(self.between(-3, 6)),
            false => Restock::Set {
                to: self.between(0, 8),
                available: model.available(sku) + i64::from(self.chance(0.2)),
                total: model.totals[sku] + i64::from(self.chance(0.2)),
            },
        };
        Step::Restock(sku, self.key(40), restock)
    }

    fn item(&mut self, now: i64) -> Item {
        let sale = self.pick(&[None, Some("may"), Some("may"), Some("may"), Some("june")]);
        let narrowed = if sale.is_some() { 0.1 } else { 0.0 };
        Item {
            sale,
            price: self.maybe(0.8, |dice| dice.between(0, 99)),
            limit: self.maybe(0.4, |dice| dice.between(1, 8)),
            starts: self.maybe(narrowed, |dice| now + dice.ticks(0, 2)),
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
        }
    }

    pub fn between(&mut self, least: i64, most: i64) -> i64 {
        self.0.random_range(least..=most)
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.random_bool(probability)
    }

    fn ticks(&mut self, least: i64, most: i64) -> i64 {
        self.between(least, most) * TICK
    }

    fn key(&mut self, pool: i64) -> String {
        self.between(1, pool).to_string()
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.0).unwrap()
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
            Self::Change(_, Change::Refund(_, Refund { restock, lines })) => {
                json!({"restock": restock, "lines": lines.as_ref().map(units)})
            }
            Self::Restock(_, _, Restock::Add(quantity)) => json!({"quantity": quantity}),
            Self::Restock(_, _, Restock::Set { to, available, total }) => {
                json!({"set_available": to, "expected_available": available, "expected_total": total})
            }
            Self::EditItem(_, item) => json!({
                "sale": item.sale, "price": money(item.price), "per_buyer_limit": item.limit,
                "starts_at": item.starts.map(&at), "ends_at": item.ends.map(&at),
            }),
            Self::EditSale(_, sale) => json!({
                "starts_at": at(sale.starts), "ends_at": sale.ends.map(&at), "paused": sale.paused,
                "per_buyer_limit": sale.limit, "capacity": sale.capacity, "hold_seconds": sale.hold,
            }),
            Self::Change(_, Change::Cancel | Change::Sweep) | Self::Jump(_) => json!({}),
        }
    }
}

//! The long simulation: ledgers of random size over a store in memory.

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;
use stockade::domain::*;

use super::{
    TICK, assert_agrees,
    memory::Memory,
    model::{FIRST_STOCK, Model},
    policy,
    steps::{self, Dice, SALES, SKUS, Step},
    verdict,
};
use crate::harness::{Value, json};

const GRACE: i64 = 3 * TICK;
const STEPS: usize = 400;

struct Run {
    seed: u64,
    model: Model,
    memory: Memory,
    /// In the order placed, as the model numbers them.
    ids: Vec<Id>,
    batches: u64,
    verdicts: BTreeSet<String>,
    tamper: fn(&mut Facts),
}

fn at(seconds: i64) -> Time {
    Time::from_micros(0).plus_seconds(2_000_000_000 + seconds)
}

fn parse<T: DeserializeOwned>(value: impl serde::Serialize) -> T {
    serde_json::from_value(json!(value)).unwrap()
}

impl Run {
    fn new(seed: u64, tamper: fn(&mut Facts)) -> Self {
        let (model, memory) = (Model::new(GRACE), Memory::default());
        let mut run = Self {
            seed,
            model,
            memory,
            ids: Vec::new(),
            batches: 0,
            verdicts: BTreeSet::new(),
            tamper,
        };
        for id in SALES {
            let sale: NewSale = parse(json!({"id": id, "starts_at": at(0)}));
            run.memory.sales.insert(parse(id), sale.into_sale(&policy(GRACE)).unwrap());
        }
        for sku in SKUS {
            let item = parse(json!({"sku": sku, "quantity": FIRST_STOCK, "sale": SALES[0]}));
            run.edit(sku, |ledger| ledger.create_item(&item));
        }
        run
    }

    fn play(mut self) -> BTreeSet<String> {
        let mut dice = Dice::new(self.seed);
        let chance_of_ending_batch = [1.0, 0.3, 0.05, 0.0][self.seed as usize % 4];
        let mut batch = Vec::new();
        for _ in 0..STEPS {
            let step = dice.step(&self.model, self.ids.len());
            let body = step.body(|seconds| at(seconds).to_string());
            match self.command(&step, &body) {
                Some(command) => batch.push((command, self.model.apply(&step))),
                None => {
                    self.commit(std::mem::take(&mut batch));
                    self.set(&step, &body);
                }
            }
            if dice.chance(chance_of_ending_batch) {
                self.commit(std::mem::take(&mut batch));
            }
        }
        self.commit(batch);
        self.compare_orders();
        self.verdicts
    }

    fn command(&self, step: &Step, body: &Value) -> Option<Command> {
        Some(match step {
            Step::Place(cart) => Command::Place(Placement {
                buyer: parse(cart.buyer),
                key: parse(&cart.key),
                fingerprint: stockade::domain::Fingerprint::of(cart.buyer, &cart.key),
                lines: parse(&body["lines"]),
                hold_seconds: parse(cart.hold),
                confirm: cart.confirm,
                payment_reference: parse(&cart.reference),
                metadata: None,
                from_buyer: false,
                pass: None,
            }),
            Step::Change(order, change) => {
                let change = match change {
                    steps::Change::Pay { .. } => Change::Confirm(parse(body)),
                    steps::Change::Cancel => Change::Cancel,
                    steps::Change::Extend(seconds) => Change::Extend(parse(seconds)),
                    steps::Change::Sweep => Change::Expire,
                    steps::Change::Refund(key, _) => Change::Refund(parse(key), parse(body)),
                };
                Command::Change(self.ids[*order], change)
            }
            Step::Restock(sku, key, restock) => {
                let adjustment = match *restock {
                    steps::Restock::Add(quantity) => Adjustment::Add(parse(quantity)),
                    steps::Restock::Set { to, available, total } => Adjustment::Set {
                        available: parse(to),
                        expected_available: parse(available),
                        expected_total: parse(total),
                    },
                };
                Command::Restock(Restocking {
                    sku: parse(sku),
                    key: parse(key),
                    adjustment,
                    reason: None,
                })
            }
            Step::EditItem(..) | Step::EditSale(..) | Step::Jump(_) => return None,
        })
    }

    /// Takes a step that comes between batches.
    fn set(&mut self, step: &Step, body: &Value) {
        self.model.apply(step);
        if let Step::EditItem(sku, _) = step {
            self.edit(sku, |ledger| ledger.edit_item(&parse(sku), &parse(body)));
        } else if let Step::EditSale(id, _) = step {
            let sale = self.memory.sales.get_mut(&parse(id)).unwrap();
            *sale = parse::<SalePatch>(body)
                .apply(sale, &[], &policy(GRACE), Time::from_micros(0))
                .unwrap();
        }
    }

    fn edit(&mut self, sku: &str, edit: impl FnOnce(&mut Ledger) -> Result<Item, Problem>) {
        let needs = Needs { skus: vec![parse(sku)], sales: parse(SALES), ..Needs::default() };
        let mut ledger = self.ledger(&needs);
        edit(&mut ledger).unwrap();
        self.memory.record(ledger.take_changes());
    }

    fn ledger(&mut self, needs: &Needs) -> Ledger {
        let mut facts = self.memory.facts(needs, at(self.model.now));
        (self.tamper)(&mut facts);
        self.batches += 1;
        Ledger::new(facts, policy(GRACE), self.batches)
    }

    /// Each command comes with the model's verdict.
    fn commit(&mut self, batch: Vec<(Command, String)>) {
        let mut ledger = self.ledger(&Needs::of(batch.iter().map(|(command, _)| command)));
        for (command, expected) in batch {
            let actual = self.decide(&mut ledger, &command);
            assert!(
                actual == expected,
                "seed {}: the model has {expected}, not {actual}, for {command:?}",
                self.seed
            );
            self.verdicts.insert(actual);
        }
        self.memory.record(ledger.take_changes());
        self.memory.audit();
        let items = self.memory.items.values().map(|item| json!(item));
        let counts = items.chain(self.memory.sales.values().map(|sale| json!(sale))).collect();
        assert_agrees(&counts, &self.model.counts(), &format!("seed {}", self.seed));
    }

    fn decide(&mut self, ledger: &mut Ledger, command: &Command) -> String {
        let screened = match command {
            Command::Place(placement) => {
                Some(ledger.screen(placement).map_err(|problem| problem.code))
            }
            _ => None,
        };
        match ledger.decide(command) {
            Ok(Outcome::Order { order, replayed }) => {
                assert!(screened.is_none_or(|screened| screened == Ok(!replayed)));
                self.ids.extend((screened == Some(Ok(true))).then_some(order.id));
                verdict(&json!({"status": order.status}), replayed)
            }
            Ok(Outcome::Item { replayed, .. }) => verdict(&json!({}), replayed),
            Err(problem) => {
                assert!(screened.is_none_or(|screened| screened == Err(problem.code)));
                verdict(&json!(problem), false)
            }
        }
    }

    fn compare_orders(&self) {
        assert_eq!(self.memory.orders.len(), self.model.orders.len());
        for (id, expected) in self.ids.iter().zip(&self.model.orders) {
            let context = format!("seed {}", self.seed);
            assert_agrees(&json!(self.memory.orders[id]), &expected.json(), &context);
            assert_agrees(&json!(self.memory.events[id]), &json!(expected.events), &context);
        }
    }
}

#[test]
fn the_rules_agree_with_the_model_on_every_kind_of_verdict() {
    let seen: BTreeSet<_> = (0..120).flat_map(|seed| Run::new(seed, |_| {}).play()).collect();
    let statuses = ["held", "confirmed", "cancelled", "expired", "refunded"];
    let reasons = [
        "no_stock",
        "buyer_limit_reached",
        "sale_changed",
        "too_late",
        "cancelled",
        "already_paid",
    ];
    let others = "done replayed sold_out all_held insufficient_stock buyer_limit_reached stale_count \
                  sale_not_started sale_paused sale_ended invalid_transition payment_reference_used \
                  invalid_request unknown_sku idempotency_key_reused amount_mismatch";
    let kinds = (statuses.into_iter().chain(others.split(' ')).map(String::from))
        .chain(statuses.map(|status| format!("{status} replayed")))
        .chain(reasons.map(|reason| format!("refund_due {reason}")));
    assert_eq!(seen, kinds.collect());
}

#[test]
#[should_panic(expected = "the model has")]
fn the_model_catches_rules_that_are_not_told_of_earlier_orders() {
    (0..10).for_each(|seed| drop(Run::new(seed, |facts| facts.holdings.clear()).play()));
}

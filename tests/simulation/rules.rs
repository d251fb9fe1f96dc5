//! The long simulation: batches of random size over a store in memory. Each is decided whole, and
//! where it can be, ahead of its locks and on counts that are out of date.

use std::collections::{BTreeMap, BTreeSet};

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
    /// The items and sales of a few batches ago, whose counts are all that a replica may know.
    earlier: (BTreeMap<Sku, Item>, BTreeMap<SaleId, Sale>),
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
            earlier: Default::default(),
            verdicts: BTreeSet::new(),
            tamper,
        };
        for id in SALES {
            let sale: NewSale = parse(json!({"id": id, "starts_at": at(0)}));
            run.memory.sales.insert(parse(id), sale.into_sale(&policy(GRACE)).unwrap());
        }
        for sku in SKUS {
            let item = parse(json!({"sku": sku, "quantity": FIRST_STOCK, "sale": SALES[0]}));
            run.edit(sku, |ledger| ledger.create_item(&item)).unwrap();
        }
        run.look_at_counts();
        run
    }

    fn play(mut self) -> BTreeSet<String> {
        let mut dice = Dice::new(self.seed, true);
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
        self.memory.audit();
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
                from_buyer: cart.from_buyer,
                pass: cart
                    .pass
                    .map(|(sale, number)| Pass { sale: parse(sale), lapses_at: at(number) }),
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
                    steps::Restock::Count { unsold, as_of } => {
                        Adjustment::Count { unsold: parse(unsold), as_of: as_of.map(at) }
                    }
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
        let (expected, now) = (self.model.apply(step), at(self.model.now));
        let edited = match step {
            Step::EditItem(sku, _) => {
                self.edit(sku, |ledger| ledger.edit_item(&parse(sku), &parse(body)))
            }
            Step::EditSale(id, _) => {
                let sale = self.memory.sales.get_mut(&parse(id)).unwrap();
                let items = self.memory.items.values().filter(|item| item.sale == parse(id));
                let items: Vec<_> = items.cloned().collect();
                let edited = parse::<SalePatch>(body).apply(sale, &items, &policy(GRACE), now);
                edited.map(|edited| *sale = edited)
            }
            _ => Ok(()),
        };
        self.compare(verdict(&json!(edited.err()), false), &expected, step);
    }

    fn edit(
        &mut self,
        sku: &str,
        edit: impl FnOnce(&mut Ledger) -> Result<Item, Problem>,
    ) -> Result<(), Problem> {
        let needs = Needs { skus: vec![parse(sku)], sales: parse(SALES), ..Needs::default() };
        let mut ledger = Ledger::new(self.facts(&needs), policy(GRACE), self.batches);
        let edited = edit(&mut ledger);
        self.memory.record(ledger.take_changes());
        edited.map(drop)
    }

    fn facts(&mut self, needs: &Needs) -> Facts {
        let mut facts = self.memory.facts(needs, at(self.model.now));
        (self.tamper)(&mut facts);
        self.batches += 1;
        facts
    }

    fn look_at_counts(&mut self) {
        self.earlier = (self.memory.items.clone(), self.memory.sales.clone());
    }

    /// Each command comes with the model's verdict.
    fn commit(&mut self, batch: Vec<(Command, String)>) {
        if batch.is_empty() {
            return;
        }
        let commands: Vec<_> = batch.iter().map(|(command, _)| command).collect();
        let facts = self.facts(&Needs::of(commands.iter().copied()));
        let ahead = self.decide_ahead(&facts, &commands);
        self.verdicts.extend(ahead.as_ref().map(|_| "decided_ahead".into()));
        let mut ledger = Ledger::new(facts, policy(GRACE), self.batches);
        // Screening sees no other command of the batch, so only the first can be compared.
        let screened = match commands[0] {
            Command::Place(placement) => Some(ledger.screen(placement).map_err(|it| it.code)),
            _ => None,
        };
        let (verdicts, changes) = match ahead {
            Some(DecidedAhead { verdicts, changes, .. }) => (verdicts, changes),
            None => (ledger.decide_all(&commands), ledger.take_changes()),
        };
        let is_new = |outcome: &Outcome| matches!(outcome, Outcome::Order { replayed: false, .. });
        let first = verdicts[0].as_ref().map(is_new).map_err(|problem| problem.code);
        assert!(screened.is_none_or(|screened| screened == first), "seed {}", self.seed);

        assert_eq!(verdicts.len(), batch.len());
        for ((command, expected), decided) in batch.iter().zip(verdicts) {
            let actual = match decided {
                Ok(Outcome::Order { order, replayed }) => {
                    let placed = matches!(command, Command::Place(_)) && !replayed;
                    self.ids.extend(placed.then_some(order.id));
                    verdict(&json!({"status": order.status}), replayed)
                }
                Ok(Outcome::Item { replayed, .. }) => verdict(&json!({}), replayed),
                Err(problem) => verdict(&json!(problem), false),
            };
            self.compare(actual, expected, command);
        }
        self.memory.record(changes);
        let items = self.memory.items.values().map(|item| json!(item));
        let counts = items.chain(self.memory.sales.values().map(|sale| json!(sale))).collect();
        assert_agrees(&counts, &self.model.counts(), &format!("seed {}", self.seed));
        if self.batches.is_multiple_of(5) {
            self.memory.audit();
            self.look_at_counts();
        }
    }

    /// Decides on earlier counts, and keeps the result if its assumptions hold for the true ones.
    fn decide_ahead(&self, facts: &Facts, commands: &[&Command]) -> Option<DecidedAhead> {
        let mut stale = facts.clone();
        for item in stale.items.iter_mut().filter(|item| item.short == 0) {
            let Item { total, available, held, sold, .. } = self.earlier.0[&item.sku];
            *item = Item { total, available, held, sold, ..item.clone() };
        }
        for sale in &mut stale.sales {
            let Sale { held, sold, .. } = self.earlier.1[&sale.id];
            (sale.held, sale.sold) = (held, sold);
        }
        let ahead = DecidedAhead::on(stale, policy(GRACE), self.batches, commands)?;
        let Assumptions { skus, least_available, sale_ids, most_taken, .. } = &ahead.assumptions;
        let (items, sales) = (&self.memory.items, &self.memory.sales);
        let holds = skus.iter().zip(least_available).all(|(sku, n)| items[sku].available >= *n)
            && sale_ids.iter().zip(most_taken).all(|(id, n)| sales[id].held + sales[id].sold <= *n);
        holds.then_some(ahead)
    }

    fn compare(&mut self, actual: String, expected: &str, step: &impl std::fmt::Debug) {
        let seed = self.seed;
        assert!(
            actual == expected,
            "seed {seed}: the model has {expected}, not {actual}, for {step:?}"
        );
        self.verdicts.insert(actual);
    }

    fn compare_orders(&self) {
        assert_eq!(self.memory.orders.len(), self.model.orders.len());
        for (id, expected) in self.ids.iter().zip(&self.model.orders) {
            let context = format!("seed {}", self.seed);
            assert_agrees(&json!(self.memory.orders[id]), &expected.json(), &context);
            assert_agrees(&json!(self.memory.events[id]), &json!(expected.events), &context);
        }
        for sku in SKUS {
            let told = &self.memory.restock_events[&parse::<Sku>(sku)];
            assert_eq!(told, self.model.restock_events(sku), "seed {}", self.seed);
        }
    }
}

#[test]
fn the_rules_agree_with_the_model_on_every_kind_of_verdict() {
    let seen: BTreeSet<_> = (0..80).flat_map(|seed| Run::new(seed, |_| {}).play()).collect();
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
                  invalid_request unknown_sku idempotency_key_reused amount_mismatch \
                  forbidden not_admitted already_exists decided_ahead";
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

#[test]
#[should_panic(expected = "the model has")]
fn the_model_catches_rules_that_are_not_told_what_moved_since_a_count() {
    (0..10).for_each(|seed| drop(Run::new(seed, |facts| facts.flows.clear()).play()));
}

#[test]
#[should_panic(expected = "the model has not_admitted")]
fn the_model_catches_rules_that_are_not_told_which_pass_an_order_used() {
    let forget =
        |facts: &mut Facts| facts.holdings.iter_mut().for_each(|it| it.pass_lapses_at = None);
    (0..20).for_each(|seed| drop(Run::new(seed, forget).play()));
}

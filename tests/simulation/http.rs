//! The short simulation: the same steps, but for buyer tokens and passes, sent at random to two
//! replicas.

use jiff::{SignedDuration, Timestamp};

use super::{
    DEFAULT_HOLD, MAX_HOLD, TICK, assert_agrees,
    model::{FIRST_STOCK, Model},
    steps::{Change, Dice, SALES, SKUS, Step},
    verdict,
};
use crate::harness::*;

/// Between two ticks, since real time would carry a payment past a boundary that falls on one.
const GRACE: i64 = 3 * TICK + TICK / 2;
const STEPS: usize = 400;

/// `origin` is the system's time at which the model's clock showed 0.
async fn send(to: &Client, step: &Step, origin: Timestamp, orders: &[Value]) -> Answer {
    let at = |time: i64| (origin + SignedDuration::from_secs(time)).to_string();
    let body = step.body(at);
    match step {
        Step::Place(cart) => to.place(&cart.key, body).await,
        Step::Change(order, change) => match (&orders[*order], change) {
            (order, Change::Pay { .. }) => to.act(order, "confirm", body).await,
            (order, Change::Cancel) => to.cancel(order).await,
            (order, Change::Extend(_)) => to.act(order, "extend", body).await,
            (order, Change::Refund(key, _)) => to.refund(order, key, body).await,
            // The replicas sweep by themselves, so there is only the result to look at.
            (order, Change::Sweep) => {
                to.get(&format!("/v1/orders/{}", order["id"].as_str().unwrap())).await
            }
        },
        Step::Restock(sku, key, _) => to.restock(sku, key, body).await,
        Step::EditItem(sku, _) => to.patch(&format!("/v1/admin/items/{sku}"), body).await,
        Step::EditSale(id, _) => to.patch(&format!("/v1/admin/sales/{id}"), body).await,
        Step::Jump(_) => unreachable!("a jump is not a request"),
    }
}

async fn open() -> (Shop, Server) {
    let [default, max, grace] = [DEFAULT_HOLD, MAX_HOLD, GRACE].map(|seconds| seconds.to_string());
    let settings = [
        ("STOCKADE_HOLDS__DEFAULT_SECONDS", &*default),
        ("STOCKADE_HOLDS__MAX_SECONDS", &*max),
        ("STOCKADE_HOLDS__LATE_PAYMENT_SECONDS", &*grace),
    ];
    let shop = Shop::open_with(&settings).await;
    for id in SALES {
        shop.add_sale(id, json!({})).await;
    }
    for sku in SKUS {
        shop.add_item(sku, FIRST_STOCK, json!({"sale": SALES[0]})).await;
    }
    let other = Server::start(&shop.database.url, &settings);
    (shop, other)
}

/// Also ages what a count with an `as_of` is compared with.
async fn pass_time(database: &Database, seconds: i64) {
    let span = format!("interval '{seconds} s'");
    let backdate = format!(
        "UPDATE stockade.items SET counted_at = counted_at - {span};
         UPDATE stockade.restocks SET as_of = as_of - {span};
         UPDATE stockade.movements SET at = at - {span}"
    );
    database.execute(&backdate).await;
    database.pass_time(seconds).await;
}

async fn play(seed: u64) {
    let (shop, other) = open().await;
    let (mut dice, mut model, mut orders) = (Dice::new(seed, false), Model::new(GRACE), Vec::new());
    let mut origin = Timestamp::from_second(Timestamp::now().as_second()).unwrap();
    for number in 0..STEPS {
        let step = dice.step(&model, orders.len());
        let (expected, context) = (model.apply(&step), format!("step {number}, {step:?}"));
        if let Step::Jump(seconds) = step {
            pass_time(&shop.database, seconds).await;
            origin -= SignedDuration::from_secs(seconds);
            (0..orders.len())
                .for_each(|order| drop(model.apply(&Step::Change(order, Change::Sweep))));
            let counts = [shop.list("/v1/items").await, shop.list("/v1/sales").await].concat();
            assert_agrees(&json!(counts), &model.counts(), &context);
            continue;
        }
        let replica: &Client = if dice.chance(0.5) { &shop } else { &other };
        let answer = send(replica, &step, origin, &orders).await;
        assert_eq!(verdict(&answer.body, answer.was_replayed()), expected, "{context}");
        if model.orders.len() > orders.len() {
            orders.push(answer.body);
        }
    }

    let events = shop.list("/v1/events").await;
    for (order, expected) in orders.iter().zip(&model.orders) {
        assert_agrees(&shop.reread(order).await, &expected.json(), "at the end");
        let its_events = events.iter().filter(|event| event["data"]["order_id"] == order["id"]);
        let types = its_events.map(|event| event["type"].clone()).collect();
        assert_agrees(&types, &json!(expected.events), "at the end");
    }
    for sku in SKUS {
        let its_events = events.iter().filter(|event| event["data"]["sku"] == sku);
        let quantities: Value = its_events.map(|event| event["data"]["quantity"].clone()).collect();
        assert_eq!(quantities, json!(model.restock_events(sku)), "{sku}");
    }
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn two_replicas_agree_with_the_model() {
    for seed in 0..2 {
        println!("seed {seed}");
        play(seed).await;
    }
}

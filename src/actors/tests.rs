//! Panics cannot be provoked from outside, so these tests send the actors a message that causes one.

use std::{sync::Arc, time::Duration};

use actix::{Context, Handler};
use serde_json::{from_value, json};

use super::{
    Engine, checker::Checker, registry::Registry, respawn::message, stock::StockActor,
    writer::OrderWriter,
};
use crate::{
    cli::local::Postgres,
    domain::{Code, Command, Fingerprint, Lane, Outcome, Placement, Verdict},
    postgres::{Schema, Store},
    settings::Settings,
};

const SKU: &str = "SHOE";

#[derive(Clone, Copy)]
enum Panic {
    Writer,
    Checker,
    Stock,
}
message!(Panic);

// It takes the path of an order, and so arrives after those that were sent before it.
impl Handler<Panic> for Registry {
    type Result = ();

    fn handle(&mut self, victim: Panic, _: &mut Context<Self>) {
        self.items.values().for_each(|entry| entry.actor.do_send(victim));
    }
}

impl Handler<Panic> for StockActor {
    type Result = ();

    fn handle(&mut self, victim: Panic, _: &mut Context<Self>) {
        match victim {
            Panic::Writer => self.deciders.writers.of(Lane::of(SKU)).send(victim),
            Panic::Checker => self.deciders.checker.send(victim),
            Panic::Stock => panic!("as the test asked"),
        }
    }
}

macro_rules! panics {
    ($($actor:ty),+) => {$(
        impl Handler<Panic> for $actor {
            type Result = ();

            fn handle(&mut self, _: Panic, _: &mut Context<Self>) {
                panic!("as the test asked");
            }
        }
    )+};
}
panics!(OrderWriter, Checker);

fn order(buyer: usize) -> Command {
    Command::Place(Placement {
        buyer: buyer.to_string().parse().unwrap(),
        fingerprint: Fingerprint::of(&buyer.to_string(), "key"),
        key: "key".parse().unwrap(),
        lines: from_value(json!([{"sku": SKU, "quantity": 1}])).unwrap(),
        hold_seconds: None,
        confirm: false,
        payment_reference: None,
        metadata: None,
        from_buyer: false,
        pass: None,
    })
}

fn is_unknown(verdict: &Verdict) -> bool {
    verdict.as_ref().is_err_and(|problem| problem.code == Code::OutcomeUnknown)
}

#[actix_web::test]
async fn an_actor_that_panics_is_replaced_and_its_callers_are_answered() {
    let home = tempfile::tempdir().unwrap();
    let postgres = Postgres::launch(home.path(), &[]).unwrap();
    let url = postgres.url("postgres");
    let settings = Settings::load(None, [("DATABASE_URL".into(), url.clone())]).unwrap();
    let (database, schema) = (settings.database().unwrap(), Schema::default());
    schema.install(&database).await.unwrap();
    let store = Store::new(database, &schema, settings.database, settings.holds);
    store.create_item(&from_value(json!({"sku": SKU, "quantity": 25})).unwrap()).await.unwrap();
    let engine = Engine::new(&store, 2, settings.limits, Arc::default());
    let thread = engine.start_apart().await;
    let sender = engine.sender();
    let (blocker, connection) = tokio_postgres::connect(&url, tokio_postgres::NoTls).await.unwrap();
    actix::spawn(connection);
    sender.submit(order(0)).await.unwrap();

    // One order is held up in the database while an actor panics. Those behind it are with the
    // writer while there is stock, and in the item's line once it runs out.
    let mut sold = 1;
    for (victim, buyers) in
        [(Panic::Writer, 1..11), (Panic::Stock, 11..41), (Panic::Checker, 41..51)]
    {
        blocker.batch_execute("BEGIN; LOCK stockade.items").await.unwrap();
        let mut first_tries = vec![sender.submit(order(buyers.start))];
        while blocker.query("SELECT FROM pg_locks WHERE NOT granted", &[]).await.unwrap().is_empty()
        {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        first_tries.extend(buyers.clone().skip(1).map(|buyer| sender.submit(order(buyer))));
        // Queued behind the task with which the sender sends them on.
        let registry = engine.registry.clone();
        actix::spawn(async move { registry.do_send(victim) }).await.unwrap();
        // The checker has nothing queued to lose: an item sends it one group at a time.
        if !matches!(victim, Panic::Checker) {
            assert!(is_unknown(&first_tries.pop().unwrap().await));
        }
        blocker.batch_execute("COMMIT").await.unwrap();
        futures_util::future::join_all(first_tries).await;

        for verdict in sender.submit_all(buyers.map(order).map(Ok)).await {
            match verdict {
                Ok(Outcome::Order { .. }) => sold += 1,
                other => assert_eq!(other.unwrap_err().code, Code::AllHeld),
            }
        }
    }
    assert_eq!(sold, 25);
    assert!(store.audit().await.unwrap().is_empty());
    assert_eq!(engine.queue_depths(), (0, 0));
    thread.stop();
}

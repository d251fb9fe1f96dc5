//! The checker is only worth something if it fails a design that is unsafe. Each of these runs
//! takes one safeguard out of the database's functions.

use super::{
    checker::{Breach, Kind},
    cluster::Cluster,
    load::Load,
    under_load::{CARELESS, replicas},
};
use crate::harness::Database;

pub async fn sabotage(database: &Database, safeguard: &str, instead: &str) {
    let rewrite = format!(
        "DO $do$ DECLARE source text; BEGIN
             FOR source IN SELECT pg_get_functiondef(oid) FROM pg_proc
                 WHERE CASE WHEN pronamespace = (SELECT name FROM stockade.releases)::regnamespace
                            THEN strpos(pg_get_functiondef(oid), $${safeguard}$$) > 0 END
             LOOP EXECUTE replace(source, $${safeguard}$$, $${instead}$$); END LOOP;
             ASSERT FOUND, 'no function has that safeguard';
         END $do$"
    );
    database.execute(&rewrite).await;
}

#[track_caller]
fn assert_found(breaches: &[Breach], kind: Kind) {
    assert!(breaches.iter().any(|breach| breach.0 == kind), "no {kind:?} in {breaches:#?}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_checker_catches_the_oversell_of_a_design_without_locks() {
    let database = Database::fresh().await;
    let servers = replicas::<2>(&database.url);
    sabotage(&database, "ORDER BY i.sku FOR NO KEY UPDATE", "ORDER BY i.sku").await;
    // Reads, then writes, with a gap between so that the race is not left to chance.
    let read_earlier = "(SELECT s.available + length(pg_sleep(0.01)::text) FROM stockade.items s
                         WHERE s.sku = i.sku) + c.available";
    sabotage(&database, "i.available + c.available", read_earlier).await;
    // The constraints would otherwise stop some of the damage, and the run with it.
    let unchecked =
        "ALTER TABLE stockade.items DROP CONSTRAINT item_counts, DROP CONSTRAINT item_shortfall";
    database.execute(unchecked).await;
    let mut load = Load::start(&servers).await;
    for _ in 0..3 {
        load.progress().await;
    }
    let breaches = load.finish(&database).await;
    assert_found(&breaches, Kind::Oversold);
    assert_found(&breaches, Kind::Audit);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_checker_catches_the_lost_orders_of_a_design_that_answers_before_the_flush() {
    let mut cluster = Cluster::launch(&CARELESS);
    let database = cluster.database();
    let servers = replicas::<2>(&database.url);
    sabotage(&database, "'synchronous_commit'::text, 'on'", "'synchronous_commit', 'off'").await;
    let mut load = Load::start(&servers).await;
    database.execute("CHECKPOINT").await;
    for _ in 0..2 {
        load.progress().await;
        cluster.crash();
        cluster.start(&CARELESS).unwrap();
    }
    assert_found(&load.finish(&database).await, Kind::Lost);
}

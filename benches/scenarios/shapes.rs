//! Stockade under other kinds of traffic, each beside single orders for one hot item.

use std::time::Instant;

use anyhow::{Result, ensure};
use deadpool_postgres::{Manager, Pool};
use serde_json::json;
use stockade::cli::load::{Connection, Load};

use crate::{
    baselines,
    harness::Server,
    lab::{HOT, Lab, PLENTY, Rig, target},
    report::{Findings, median, whole},
    traffic::{self, any_item, buy, buy_hot, buy_many, random_name},
};

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Hot,
    Batches,
    RawCopy,
    Pairs,
    Sale,
    Spread,
    Carts,
    OneBuyer,
    TwoReplicas,
}

const SHAPES: [(Shape, &str); 9] = [
    (Shape::Hot, "One item"),
    (Shape::Batches, "One item, 100 orders a request"),
    (Shape::RawCopy, "A raw binary COPY of the same rows, with no server"),
    (Shape::Pairs, "Placed, then confirmed (pairs)"),
    (Shape::Sale, "A sale of 12 items with a buyer limit"),
    (Shape::Spread, "Spread over 10,000 items"),
    (Shape::Carts, "Carts of three among 12 items"),
    (Shape::OneBuyer, "One buyer, who has 100,000 orders and a limit"),
    (Shape::TwoReplicas, "One item, two replicas"),
];

pub async fn run(lab: &Lab, findings: &mut Findings) -> Result<()> {
    let mut rates = SHAPES.map(|_| Vec::new());
    for _ in 0..lab.rounds {
        for ((shape, _), rates) in SHAPES.iter().zip(&mut rates) {
            let rig = lab.stockade(PLENTY, &[]).await?;
            rates.push(measure(*shape, &rig, lab.load()).await?);
            if *shape != Shape::RawCopy {
                rig.server.assert_audit_is_clean().await;
            }
        }
    }
    let rates = rates.map(median);
    findings.table("Traffic | Committed/s | Against one item");
    for ((_, label), rate) in SHAPES.iter().zip(rates) {
        findings.row(format!("{label} | {} | {:.2}x", whole(rate), rate / rates[0]));
    }
    Ok(())
}

async fn measure(shape: Shape, rig: &Rig, load: Load) -> Result<f64> {
    let run = match shape {
        Shape::Hot => traffic::run(rig, load, buy_hot).await?,
        Shape::Batches => {
            let visit = async |connection: &mut Connection<'_>, _| {
                buy_many(connection, 100, || HOT.into(), "").await;
            };
            traffic::run(rig, load, visit).await?
        }
        Shape::Pairs => return Ok(traffic::run(rig, load, buy_and_pay).await?.report.rate(200)),
        Shape::Sale => {
            rig.server.add_sale("drop", json!({"per_buyer_limit": 4})).await;
            rig.add_items(12, json!({"sale": "drop"})).await?;
            traffic::run(rig, load, async |connection, _| {
                buy(connection, &[any_item(12)]).await;
            })
            .await?
        }
        Shape::Spread => {
            rig.add_items(10_000, json!({})).await?;
            let visit = async |connection: &mut Connection<'_>, _| {
                buy(connection, &[any_item(10_000)]).await;
            };
            traffic::run(rig, load, visit).await?
        }
        Shape::Carts => {
            rig.add_items(12, json!({})).await?;
            let visit = async |connection: &mut Connection<'_>, _| {
                let picks = rand::seq::index::sample(&mut rand::rng(), 12, 3);
                let skus: Vec<_> = picks.iter().map(|pick| format!("ITEM-{pick}")).collect();
                buy(connection, &skus).await;
            };
            traffic::run(rig, load, visit).await?
        }
        Shape::OneBuyer => {
            rig.add_items(1, json!({"per_buyer_limit": PLENTY})).await?;
            let visit = async |connection: &mut Connection<'_>, _| {
                let order = traffic::order("reseller", &["ITEM-0"]);
                connection.post("/v1/orders", Some(&random_name()), &order).await;
            };
            let history = Load { visits: 100_000, duration: std::time::Duration::MAX, ..load };
            traffic::run(rig, history, &visit).await?;
            traffic::run(rig, load, &visit).await?
        }
        Shape::TwoReplicas => {
            let second = Server::start(&rig.database_url, &[]);
            let report = load.run(&[target(&rig.server)?, target(&second)?], buy_hot).await?;
            ensure!(rig.orders().await? == report.count(201));
            return Ok(report.rate(201));
        }
        Shape::RawCopy => return raw_copy(rig).await,
    };
    Ok(run.committed_rate)
}

async fn buy_and_pay(connection: &mut Connection<'_>, _: u64) {
    let id = traffic::id_of(&buy(connection, &[HOT]).await);
    traffic::pay(connection, &id).await;
}

async fn raw_copy(rig: &Rig) -> Result<f64> {
    let row = |n| format!("{:032x}\n{}\n{}\n{HOT}\n1", n, random_name(), random_name());
    let rows: Vec<_> = (0..600_000_u128).map(row).collect();
    let rows: Vec<_> = rows.iter().map(String::as_str).collect();
    let manager = Manager::new(rig.database_url.parse()?, tokio_postgres::NoTls);
    let mut database = Pool::builder(manager).build()?.get().await?;
    let started = Instant::now();
    let transaction = database.transaction().await?;
    baselines::copy(&transaction, &rows).await?;
    transaction.commit().await?;
    Ok(rows.len() as f64 / started.elapsed().as_secs_f64())
}

//! The routes that browsers call, with the default rate limits, from behind a trusted proxy.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;
use stockade::cli::load::{Connection, Load};

use crate::{
    baselines::Design,
    harness::PAST,
    lab::{CONNECTIONS, Lab, PLENTY, Rig, connect, item_settings},
    report::{Findings, median, whole},
    traffic::{self, BUYER_SECRET, buy, buyer_token, random_name},
};

const WAITING: u64 = 1_000_000;
const QUEUE: &str = "/v1/sales/queued/queue";

pub async fn run(lab: &Lab, findings: &mut Findings) -> Result<()> {
    let empty = lab.deploy(Design::Empty, Design::Empty.tunings()[0], 0).await?;
    let redis = lab.redis(&[])?;
    let url = redis.url();
    let environment = [
        ("REDIS_URL", url.as_str()),
        ("STOCKADE_BUYER_SECRET", BUYER_SECRET),
        ("STOCKADE_BROWSERS__TRUSTED_PROXIES", "127.0.0.1"),
    ];
    let rig = lab.stockade(0, &environment).await?;
    for (sale, admission, stock, starts_at) in
        [("queued", "queue", 100, "2100-01-01T00:00:00Z"), ("open", "open", PLENTY, PAST)]
    {
        rig.server
            .add_sale(sale, json!({"admission": admission, "public": true, "starts_at": starts_at}))
            .await;
        rig.server.add_item(sale, stock, item_settings(json!({"sale": sale}))).await;
    }
    // Signed beforehand, as the shop would have, on a machine of its own.
    let tokens: Vec<_> =
        (0..2 * WAITING).map(|_| buyer_token(&random_name())).collect::<Result<_>>()?;
    let (waiting, newcomers) = tokens.split_at(WAITING as usize);
    let everyone = Load { visits: WAITING, ..Load::lasting(Duration::MAX, CONNECTIONS) };
    let join = async |connection: &mut Connection<'_>| _ = connection.post(QUEUE, None, "").await;
    rate(&rig, everyone, waiting, 200, &join).await?;

    let share = newcomers.len() / lab.rounds;
    let load = Load { visits: share as u64, ..lab.load() };
    let (mut rates, mut transactions) = ([(); 6].map(|()| Vec::new()), Vec::new());
    // The rush to join comes before the start, when each takes a random place in the draw.
    for newcomers in newcomers.chunks_exact(share) {
        rates[0].push(rate(&rig, load, newcomers, 200, &join).await?);
    }
    rig.server.patch("/v1/admin/sales/queued", json!({"starts_at": PAST})).await.expect(200);
    tokio::time::sleep(Duration::from_secs(1)).await;
    for newcomers in newcomers.chunks_exact(share) {
        rates[5].push(
            rate(&empty, lab.load(), waiting, 200, async |c| _ = c.get("/empty").await).await?,
        );
        let before = commits(&rig).await?;
        rates[1]
            .push(rate(&rig, lab.load(), waiting, 200, async |c| _ = c.get(QUEUE).await).await?);
        transactions.push((commits(&rig).await? - before) / lab.run_length.as_secs_f64());
        let view = async |c: &mut Connection<'_>| _ = c.get("/v1/public/sales/queued").await;
        rates[2].push(rate(&rig, lab.load(), &[String::new()], 200, view).await?);
        let as_shop = async |c: &mut Connection<'_>, _| _ = buy(c, &["open"]).await;
        rates[3].push(traffic::run(&rig, load, as_shop).await?.committed_rate);
        let as_buyer = async |connection: &mut Connection<'_>| {
            let order = r#"{"lines":[{"sku":"open","quantity":1}]}"#;
            connection.post("/v1/orders", Some(&random_name()), order).await;
        };
        rates[4].push(rate(&rig, load, newcomers, 201, as_buyer).await?);
    }

    let [joins, polls, views, as_shop, as_buyer, ceiling] = rates.map(median);
    findings.table("Requests | A second | Ratio");
    findings.row(format!("The empty handler | {} | ", whole(ceiling)));
    for (label, rate) in [
        ("Joins, with a million waiting", joins),
        ("Polls, likewise", polls),
        ("The public view", views),
    ] {
        findings.row(format!("{label} | {} | {:.2}x", whole(rate), rate / ceiling));
    }
    findings.row(format!(
        "PostgreSQL transactions during the polls | {} | ",
        whole(median(transactions))
    ));
    findings.row(format!("Orders with the shop token | {} | ", whole(as_shop)));
    findings.row(format!(
        "Orders with buyer tokens | {} | {:.2}x",
        whole(as_buyer),
        as_buyer / as_shop
    ));
    Ok(())
}

/// Each request is made with the next of `tokens`, and must get `status`.
async fn rate(
    rig: &Rig,
    load: Load,
    tokens: &[String],
    status: u16,
    request: impl AsyncFn(&mut Connection<'_>),
) -> Result<f64> {
    let visit = async |connection: &mut Connection<'_>, number: u64| {
        connection.token.clone_from(&tokens[number as usize % tokens.len()]);
        connection.forwarded_for = Some(rand::random_range(0x0b00_0000..0x6400_0000_u32).into());
        request(connection).await;
    };
    let report = load.run(&rig.targets()?, visit).await?;
    ensure!(report.statuses.keys().eq([&status]), "{:?}", report.statuses);
    Ok(report.rate(status))
}

async fn commits(rig: &Rig) -> Result<f64> {
    let sql = "SELECT xact_commit::float8 FROM pg_stat_database WHERE datname = current_database()";
    Ok(connect(&rig.database_url).await?.query_one(sql, &[]).await?.get(0))
}

//! `stockade dev`: a whole deployment on one machine, with nothing to set up.

use std::{
    fs::{DirBuilder, File},
    os::unix::fs::DirBuilderExt,
    path::PathBuf,
};

use anyhow::{Context, Result, anyhow};
use serde_json::json;

use crate::{
    app::{Replica, termination},
    cli::local::{Postgres, Redis, kept_secret},
    postgres::{self, Schema, Store},
    settings::{Settings, environment},
};

const SAMPLE_SKU: &str = "SHOE-42";
/// Where `examples/shop` serves its page.
const EXAMPLE_ORIGINS: &str = "http://127.0.0.1:3000,http://localhost:3000";

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Where the database and the tokens are kept between runs
    #[arg(long, value_name = "DIR", default_value = ".stockade")]
    data: PathBuf,
    #[command(flatten)]
    serve: super::serve::Args,
}

pub async fn run(Args { data, serve }: Args) -> Result<()> {
    let stop = termination()?;
    let lock = (DirBuilder::new().recursive(true).mode(0o700).create(&data))
        .and_then(|()| File::create(data.join("lock")))
        .with_context(|| format!("cannot write in {}", data.display()))?;
    lock.try_lock().map_err(|_| anyhow!("another `stockade dev` is using {}", data.display()))?;

    let mut variables = Vec::new();
    for name in [
        "STOCKADE_ADMIN_TOKEN",
        "STOCKADE_SHOP_TOKEN",
        "STOCKADE_VIEWER_TOKEN",
        "STOCKADE_BUYER_SECRET",
    ] {
        let file = name.trim_start_matches("STOCKADE_").to_lowercase();
        variables.push((name.to_owned(), kept_secret(&data.join(file))?));
    }
    if serve.config.is_none() {
        variables.push(("STOCKADE_BROWSERS__ORIGINS".into(), EXAMPLE_ORIGINS.into()));
    }
    variables.extend(environment()?);
    // Whatever the environment says, the sample item must never land in a real database.
    let postgres = Postgres::launch(&data.join("postgres"), &[])?;
    variables.push(("DATABASE_URL".into(), postgres.url("postgres")));
    let redis = Redis::launch(&data.join("redis"), &[])
        .inspect_err(|error| log::warn!("there will be no waiting rooms: {error:#}"));
    variables.retain(|(name, _)| name != "REDIS_URL");
    variables.extend(redis.iter().map(|redis| ("REDIS_URL".into(), redis.url())));

    let settings = Settings::load(serve.config.as_deref(), variables)?;
    let replica = Replica::build(&settings, &Schema::default()).await?;
    add_sample(&settings).await?;
    welcome(&settings, &format!("http://{}", replica.address));
    replica.run(stop).await
}

async fn add_sample(settings: &Settings) -> Result<()> {
    let price = json!({"amount": 12990, "currency": "USD"});
    let item =
        json!({"sku": SAMPLE_SKU, "name": "Runner, size 42", "quantity": 100, "price": price});
    let store =
        Store::new(settings.database()?, &Schema::default(), settings.database, settings.holds);
    match store.create_item(&serde_json::from_value(item)?).await {
        Ok(_) | Err(postgres::Error::Refused(_)) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

fn welcome(settings: &Settings, url: &str) {
    let [admin, shop, viewer, buyer_secret] = [
        &settings.admin_token,
        &settings.shop_token,
        &settings.viewer_token,
        &settings.buyer_secret,
    ]
    .map(|tokens| tokens.iter().next().unwrap_or_default());
    let key = rand::random::<u32>();
    println!(
        r#"
Stockade is running at {url}. Ctrl-C stops it.

  Dashboard      {url}/admin
  API reference  {url}/docs
  Admin token    {admin}
  Shop token     {shop}
  Viewer token   {viewer}
  Buyer secret   {buyer_secret}

Place an order:

  curl {url}/v1/orders -H 'Authorization: Bearer {shop}' -H 'Idempotency-Key: {key:08x}' -H 'Content-Type: application/json' -d '{{"buyer": "c-1042", "lines": [{{"sku": "{SAMPLE_SKU}", "quantity": 1}}]}}'
"#
    );
}

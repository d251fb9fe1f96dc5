//! `stockade serve`, `migrate` and `ready`: the commands that read a replica's settings.

use std::{path::PathBuf, pin::pin, time::Duration};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::cli::output::Output;
use crate::{
    app::{Replica, termination},
    postgres::Schema,
    settings::{Settings, environment},
};

/// Less than the image's health check allows, so that its log has the cause.
const READY_TIMEOUT: Duration = Duration::from_secs(4);

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A TOML file of settings, which the environment overrides
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

impl Args {
    fn settings(&self) -> Result<Settings> {
        Settings::load(self.config.as_deref(), environment()?)
    }
}

pub async fn serve(args: Args) -> Result<()> {
    // First, because a container's first process never gets a signal that it has no handler for.
    let mut stop = pin!(termination()?);
    let (settings, schema) = (args.settings()?, Schema::default());
    tokio::select! {
        replica = Replica::build(&settings, &schema) => replica?.run(stop).await,
        // A migration that is under way rolls back.
        () = &mut stop => Ok(()),
    }
}

pub async fn migrate(args: Args, out: &Output) -> Result<()> {
    let schema = Schema::default();
    schema.install(&args.settings()?.database()?).await?;
    let version = schema.version();
    out.report(&json!({"version": version}), |_| {
        vec![format!("The schema is at version {version}.")]
    })
}

/// A health check for an image that has no other program in it.
pub async fn ready(args: Args, out: &Output) -> Result<()> {
    let url = format!("http://{}/readyz", args.settings()?.listen);
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(READY_TIMEOUT);
    let answer = http.build()?.get(&url).send().await.context("the replica did not answer")?;
    let status = answer.status();
    ensure!(status.is_success(), "{url} answered {status}: {}", answer.text().await?);
    out.report(&json!({"ok": true}), |_| vec!["The replica is ready.".into()])
}

//! `stockade serve` and `stockade migrate`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::output::Output;
use crate::{
    app::{Replica, termination},
    settings::{Settings, environment},
};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A TOML file of settings, which the environment overrides
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

pub async fn serve(args: Args) -> Result<()> {
    let settings = Settings::load(args.config.as_deref(), environment())?;
    let replica = Replica::build(&settings).await?;
    replica.run(termination()?).await
}

pub async fn migrate(args: Args, out: &Output) -> Result<()> {
    let settings = Settings::load(args.config.as_deref(), environment())?;
    let version = settings.database()?.migrate().await?;
    out.report(&json!({"version": version}), |_| {
        vec![format!("The schema is at version {version}.")]
    })
}

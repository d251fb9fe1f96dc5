//! The command line: one file per command.

mod dev;
mod serve;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// Sells scarce stock to a crowd, and never more than there is.
#[derive(Parser)]
#[command(name = "stockade", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Migrate the database, then serve. Needs DATABASE_URL and STOCKADE_ADMIN_TOKEN
    Serve(serve::Args),
    /// Serve on a private PostgreSQL, with generated tokens and a sample item
    Dev(dev::Args),
    /// Bring the database's schema up to date. Needs DATABASE_URL
    Migrate(serve::Args),
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let quiet_libraries = env_logger::Env::default().default_filter_or("warn,stockade=info");
    env_logger::Builder::from_env(quiet_libraries).init();
    match actix::System::new().block_on(run(cli.command)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(command: Command) -> Result<()> {
    match command {
        Command::Serve(args) => serve::serve(args).await,
        Command::Dev(args) => dev::run(args).await,
        Command::Migrate(args) => serve::migrate(args).await,
    }
}

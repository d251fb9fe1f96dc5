//! The command line: one file per command.

mod client;
mod dev;
mod export;
mod filter;
mod import;
mod output;
mod serve;
mod table;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use self::{client::Client, output::Output};

/// Sells scarce stock to a crowd, and never more than there is.
#[derive(Parser)]
#[command(
    name = "stockade",
    version,
    after_help = "\
The commands from `item` to `rehearse` call a running server:
  STOCKADE_URL          Its address [default: http://127.0.0.1:8080]
  STOCKADE_ADMIN_TOKEN  Its admin token, or a viewer token for commands that only read"
)]
struct Cli {
    /// Print JSON, for scripts
    #[arg(long, global = true, display_order = 100)]
    json: bool,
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
    /// Create and update items from a CSV file, all or nothing
    Import(import::Args),
    /// Write orders or items as CSV or JSON Lines
    #[command(subcommand)]
    Export(export::Command),
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let quiet_libraries = env_logger::Env::default().default_filter_or("warn,stockade=info");
    env_logger::Builder::from_env(quiet_libraries).init();
    let out = Output::new(cli.json);
    match actix::System::new().block_on(run(cli.command, &out)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            out.failure(&error);
            ExitCode::FAILURE
        }
    }
}

async fn run(command: Command, out: &Output) -> Result<()> {
    let client = Client::from_environment;
    match command {
        Command::Serve(args) => serve::serve(args).await,
        Command::Dev(args) => dev::run(args).await,
        Command::Migrate(args) => serve::migrate(args, out).await,
        Command::Import(args) => import::run(args, out).await,
        Command::Export(command) => export::run(command, &client()?, out).await,
    }
}

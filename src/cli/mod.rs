//! The command line: the commands, and what only they use.

mod body;
mod client;
mod commands;
mod filter;
mod inert;
pub mod load;
pub mod local;
mod output;
mod parse;
mod table;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use self::{
    client::Client,
    commands::{
        audit, completions, dev, export, import, item, order, rehearse, sale, serve, webhook,
    },
    output::Output,
};

/// Without the last part, any client could fill the log by sending malformed requests.
const LOG_FILTER: &str = "warn,stockade=info,actix_http::h1=off";

/// Sells scarce stock to a crowd, and never more than there is.
#[derive(Parser)]
#[command(
    name = "stockade",
    version,
    after_help = "\
The commands from `item` to `rehearse` call a running server:
  STOCKADE_URL          Its address [default: http://127.0.0.1:8080]
  STOCKADE_ADMIN_TOKEN  Its admin token, or a viewer token for commands that only read
                        (or STOCKADE_ADMIN_TOKEN_FILE: a file that holds it)"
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
    /// Succeed if the replica at STOCKADE_LISTEN can take orders
    Ready(serve::Args),
    /// List, create, edit and restock items
    #[command(subcommand, alias = "items")]
    Item(item::Command),
    /// List, create, edit, pause and end sales
    #[command(subcommand, alias = "sales")]
    Sale(sale::Command),
    /// Find, confirm, cancel and refund orders; settle refunds due; erase a buyer
    #[command(subcommand, alias = "orders")]
    Order(order::Command),
    /// List failed webhooks, and send them again or discard them
    #[command(subcommand, alias = "webhooks")]
    Webhook(webhook::Command),
    /// Create and update items from a CSV file, all or nothing
    Import(import::Args),
    /// Write orders or items as CSV or JSON Lines
    #[command(subcommand)]
    Export(export::Command),
    /// Check every count against the orders and the journal
    Audit,
    /// Send a crowd to a test sale, check the promises, and remove the sale
    Rehearse(rehearse::Args),
    /// Print a script of completions, as in `source <(stockade completions bash)`
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let quiet_libraries = env_logger::Env::default().default_filter_or(LOG_FILTER);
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
        Command::Ready(args) => serve::ready(args, out).await,
        Command::Item(command) => item::run(command, &client()?, out).await,
        Command::Sale(command) => sale::run(command, &client()?, out).await,
        Command::Order(command) => order::run(command, &client()?, out).await,
        Command::Webhook(command) => webhook::run(command, &client()?, out).await,
        Command::Import(args) => import::run(args, out).await,
        Command::Export(command) => export::run(command, &client()?, out).await,
        Command::Audit => audit::run(&client()?, out).await,
        Command::Rehearse(args) => rehearse::run(args, &client()?, out).await,
        Command::Completions { shell } => completions::run(shell, Cli::command(), out),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_is_well_defined() {
        super::Cli::command().debug_assert();
    }
}

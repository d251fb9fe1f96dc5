//! A small shop on Stockade. Start `stockade dev`, then `cargo run --example shop`.

mod backend;

use std::net::TcpListener;

use anyhow::{Context, Result};
use clap::Parser;

#[derive(Parser)]
#[command(about = "A small shop that sells one drop through Stockade's waiting room")]
struct Args {
    /// Its origin must be among Stockade's `browsers.origins`
    #[arg(long, default_value = "127.0.0.1:3000")]
    listen: String,
    #[command(flatten)]
    settings: backend::Settings,
}

#[actix_web::main]
async fn main() -> Result<()> {
    let Args { listen, settings } = Args::parse();
    let listener =
        TcpListener::bind(&listen).with_context(|| format!("cannot listen on {listen}"))?;
    let shop = backend::Shop::open(settings).await?;
    println!("The shop is at http://{listen}. Open a private window to be another buyer.");
    Ok(shop.serve(listener)?.await?)
}

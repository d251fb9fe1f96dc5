//! The search options that lists and exports share. Each serializes as the API's query.

use std::num::NonZeroUsize;

use anyhow::{Context, Result};
use serde::Serialize;

use super::client::{Client, Refusal, segment};
use crate::domain::{Buyer, Code, Key, Reference, SaleId, Sku, Time};

#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Filters")]
pub struct OrderFilter {
    /// An order's id or short id, a buyer, or the reference of a payment or a refund
    #[arg(long, value_name = "TEXT")]
    search: Option<Reference>,
    /// Only this buyer's
    #[arg(long)]
    buyer: Option<Buyer>,
    /// Only those with this item
    #[arg(long)]
    sku: Option<Sku>,
    /// Only those of this sale
    #[arg(long, value_name = "ID")]
    sale: Option<SaleId>,
    /// Only those in this state
    #[arg(long, value_parser = ["held", "confirmed", "cancelled", "expired", "refunded"])]
    status: Option<String>,
    /// Only the one with this payment
    #[arg(long, value_name = "REFERENCE")]
    payment_reference: Option<Reference>,
    /// Only the one that the buyer placed with this key
    #[arg(long, value_name = "KEY", requires = "buyer")]
    idempotency_key: Option<Key>,
    /// Only those placed after this time, such as 2030-01-31T00:00+08:00
    #[arg(long, value_name = "TIME")]
    created_after: Option<Time>,
    /// Only those placed before this time
    #[arg(long, value_name = "TIME")]
    created_before: Option<Time>,
    /// Include those of test sales
    #[arg(long)]
    test: bool,
}

#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Filters")]
pub struct ItemFilter {
    /// Only this item
    #[arg(long)]
    sku: Option<Sku>,
    /// Only those in this sale
    #[arg(long, value_name = "ID")]
    sale: Option<SaleId>,
    /// Include those of test sales
    #[arg(long)]
    test: bool,
}

impl OrderFilter {
    pub async fn check(&self, client: &Client) -> Result<()> {
        check_exists("sale", self.sale.as_deref(), client).await?;
        check_exists("item", self.sku.as_deref(), client).await
    }
}

impl ItemFilter {
    pub async fn check(&self, client: &Client) -> Result<()> {
        check_exists("sale", self.sale.as_deref(), client).await
    }
}

/// Without this check, a mistyped name would look like a sale or an item with no orders.
async fn check_exists(noun: &str, name: Option<&str>, client: &Client) -> Result<()> {
    let Some(name) = name else { return Ok(()) };
    match client.get(&format!("/v1/{noun}s/{}", segment(name))).bytes().await {
        Err(error) if Refusal::caused(&error, Code::NotFound) => {
            Err(error).with_context(|| format!("cannot filter by the {noun} \"{name}\""))
        }
        found => found.map(drop),
    }
}

#[derive(clap::Args)]
pub struct Most {
    /// The most entries to show
    #[arg(long, value_name = "N", default_value = "100")]
    limit: NonZeroUsize,
}

impl Most {
    pub fn get(&self) -> usize {
        self.limit.get()
    }
}

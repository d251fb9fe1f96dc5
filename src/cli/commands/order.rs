//! `stockade order`: answering customers.

use std::io::{IsTerminal, stdin};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::cli::{
    body,
    client::{Client, Json, KeyArg},
    filter::{Most, OrderFilter},
    output::{Output, counted, remark, spinner},
    parse,
    table::{self, Column},
};
use crate::domain::{Buyer, HoldSeconds, Id, Reference, Units};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find orders, newest first
    #[command(alias = "find")]
    List {
        #[command(flatten)]
        most: Most,
        #[command(flatten)]
        filter: OrderFilter,
    },
    /// Show an order, with its payments and refunds
    Show { id: Id },
    /// Place an order for a buyer, under the same rules as the shop's
    Place {
        /// The shop's own id for the buyer
        #[arg(long)]
        buyer: Buyer,
        /// What to order, such as SHOE-42=1
        #[arg(value_name = "SKU=QUANTITY", required = true, value_parser = parse::units)]
        lines: Vec<Units>,
        /// How long the buyer has to pay, such as 600 or 10m
        #[arg(long, value_name = "SECONDS", value_parser = parse::hold)]
        hold_seconds: Option<HoldSeconds>,
        /// Sell at once, with no hold
        #[arg(long, conflicts_with = "hold_seconds")]
        confirm: bool,
        #[command(flatten)]
        key: KeyArg,
    },
    /// Record that an order was paid
    Confirm {
        id: Id,
        /// The payment provider's id for the payment
        #[arg(long, value_name = "REFERENCE")]
        payment_reference: Reference,
    },
    /// Cancel a hold, and put its units back on sale
    Cancel { id: Id },
    /// Give the buyer more time to pay
    Extend {
        id: Id,
        /// Counted from now, such as 600 or 10m
        #[arg(long, value_name = "SECONDS", value_parser = parse::hold)]
        hold_seconds: HoldSeconds,
    },
    /// Record a refund. Stockade moves no money: pay it back through your provider too
    Refund {
        id: Id,
        #[command(flatten)]
        stock: RefundedStock,
        /// Refund only these units [default: all that are left]
        #[arg(long = "line", value_name = "SKU=QUANTITY", value_parser = parse::units)]
        lines: Option<Vec<Units>>,
        /// The payment provider's id for the refund
        #[arg(long)]
        reference: Option<Reference>,
        #[command(flatten)]
        key: KeyArg,
    },
    /// List payments that bought nothing, and must be paid back
    RefundsDue {
        /// Include those of test sales
        #[arg(long)]
        test: bool,
        #[command(flatten)]
        most: Most,
    },
    /// Mark a refund due as paid back
    Settle {
        /// From the first column of `order refunds-due`
        id: Id,
        /// The payment provider's id for the refund
        #[arg(long)]
        reference: Option<Reference>,
    },
    /// Remove a buyer's id, keys and metadata from their orders, for good
    EraseBuyer {
        buyer: Buyer,
        /// Do not ask first
        #[arg(long)]
        yes: bool,
    },
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct RefundedStock {
    /// Put the units back on sale
    #[arg(long)]
    restock: bool,
    /// Leave the units counted as sold
    #[arg(long)]
    no_restock: bool,
}

const ORDERS: &[Column] = &[
    ("Order", "id"),
    ("Placed", "created_at"),
    ("Status", "status"),
    ("Buyer", "buyer"),
    ("Lines", "lines"),
    ("Total", "total"),
];

const FIELDS: &[Column] = &[
    ("Order", "id"),
    ("Status", "status"),
    ("Buyer", "buyer"),
    ("Sale", "sale"),
    ("Total", "total"),
    ("Placed", "created_at"),
    ("Held until", "expires_at"),
    ("Confirmed", "confirmed_at"),
    ("Closed", "closed_at"),
    ("Metadata", "metadata"),
];

const LINES: &[Column] = &[
    ("SKU", "sku"),
    ("Quantity", "quantity"),
    ("Refunded", "refunded"),
    ("Unit price", "unit_price"),
];

const PAYMENTS: &[Column] = &[
    ("Payment", "reference"),
    ("Time", "created_at"),
    ("Amount", "amount"),
    ("Due back because", "reason"),
    ("Paid back", "settled_at"),
];

const REFUNDS: &[Column] = &[
    ("Refund", "reference"),
    ("Time", "created_at"),
    ("Amount", "amount"),
    ("Lines", "lines"),
    ("Restocked", "restock"),
];

const HISTORY: &[Column] = &[("Hold", "type"), ("Time", "at"), ("Held until", "expires_at")];

const DUE: &[Column] = &[
    ("Id", "id"),
    ("Payment", "reference"),
    ("Amount", "amount"),
    ("Reason", "reason"),
    ("Since", "created_at"),
    ("Order", "order_id"),
    ("Paid back", "settled_at"),
    ("Refund", "settlement_reference"),
];

pub async fn run(command: Command, client: &Client, out: &Output) -> Result<()> {
    let act = |id: Id, action: &str, options: Value| {
        anyhow::Ok(client.post(&format!("/v1/orders/{id}/{action}"), &body::given(&options)?))
    };
    let call = match command {
        Command::List { most, filter } => {
            filter.check(client).await?;
            let orders = client.list("/v1/orders", &filter, most.get()).await?;
            return out.list(&orders, ORDERS, "No orders.");
        }
        Command::RefundsDue { test, most } => {
            let payments = client.list("/v1/refunds-due", &[("test", test)], most.get()).await?;
            return out.list(&payments, &DUE[..6], "No refunds are due.");
        }
        Command::Settle { id, reference } => return settle(id, reference, client, out).await,
        Command::EraseBuyer { buyer, yes } => return erase(&buyer, yes, client, out).await,
        Command::Show { id } => client.get(&format!("/v1/orders/{id}")),
        Command::Place { buyer, lines, hold_seconds, confirm, key } => {
            let order = json!({"buyer": buyer, "lines": lines, "hold_seconds": hold_seconds, "confirm": confirm});
            client.post("/v1/orders", &body::given(&order)?).keyed(&key)
        }
        Command::Confirm { id, payment_reference } => {
            act(id, "confirm", json!({"payment_reference": payment_reference}))?
        }
        Command::Cancel { id } => act(id, "cancel", json!({}))?,
        Command::Extend { id, hold_seconds } => {
            act(id, "extend", json!({"hold_seconds": hold_seconds}))?
        }
        Command::Refund { id, stock, lines, reference, key } => {
            let refund = json!({"restock": stock.restock, "lines": lines, "reference": reference});
            act(id, "refunds", refund)?.keyed(&key)
        }
    };
    out.answer(&call.send().await?, describe)
}

fn describe(order: &Value) -> Vec<String> {
    let is_held = order["status"] == "held";
    let fields = FIELDS.iter().copied().filter(|(_, path)| is_held || *path != "expires_at");
    let mut sections = vec![table::fields(order, &fields.collect::<Vec<_>>())];
    for (part, columns) in
        [("lines", LINES), ("payments", PAYMENTS), ("refunds", REFUNDS), ("history", HISTORY)]
    {
        let rows = order[part].as_array().filter(|rows| !rows.is_empty());
        sections.extend(rows.map(|rows| table::rows(rows, columns)));
    }
    sections.join(&String::new())
}

/// Only the first settlement is recorded. A second with another reference fails, because the buyer
/// may have been paid back twice.
async fn settle(id: Id, reference: Option<Reference>, client: &Client, out: &Output) -> Result<()> {
    let call =
        client.post(&format!("/v1/refunds-due/{id}/settle"), &json!({"reference": reference}));
    let answer: Json = call.send().await?;
    out.answer(&answer, |payment| table::fields(payment, DUE))?;
    let payment: Value = serde_json::from_str(answer.get())?;
    if payment["already_settled"] != true {
        return Ok(());
    }
    let earlier =
        format!("was already marked as paid back at {}", table::cell(&payment, "settled_at"));
    if let Some((first, second)) =
        payment["settlement_reference"].as_str().zip(reference.as_deref())
    {
        ensure!(
            first == second,
            "it {earlier} with the reference \"{first}\", so \"{second}\" was not recorded. Check \
             with your provider that the buyer was not paid back twice"
        );
    }
    remark(&format!("It {earlier}."));
    Ok(())
}

async fn erase(buyer: &Buyer, yes: bool, client: &Client, out: &Output) -> Result<()> {
    if !yes {
        ensure!(stdin().is_terminal(), "erasing a buyer cannot be undone. Add --yes to go ahead");
        remark(&format!(
            "Erase {buyer} from every order? This cannot be undone. Type yes to go ahead."
        ));
        let answer = stdin().lines().next().transpose()?.unwrap_or_default();
        ensure!(answer.trim().eq_ignore_ascii_case("yes"), "nothing was erased");
    }
    let erasing = spinner("Erasing");
    let erased =
        client.post("/v1/admin/buyers/erase", &json!({"buyer": buyer})).patient().send().await?;
    drop(erasing);
    out.answer(&erased, |erased| match erased["orders"].as_i64() {
        Some(0) => vec![format!("No order names {buyer}, so there was nothing to erase.")],
        _ => vec![format!("Erased {buyer} from {}.", counted(&erased["orders"], "order"))],
    })
}

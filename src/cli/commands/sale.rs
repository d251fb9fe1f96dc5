//! `stockade sale`: when items may be bought, and how much of them.

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use crate::cli::{
    body,
    client::{Call, Client, Json, Refusal, segment},
    filter::Most,
    output::{Output, spinner},
    parse,
    table::{self, Column},
};
use crate::domain::{Code, Count, HoldSeconds, Label, Limit, SaleId, Time};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List sales
    List {
        /// Include test sales
        #[arg(long)]
        test: bool,
        #[command(flatten)]
        most: Most,
    },
    /// Show a sale. `item list --sale ID` shows its items
    Show { id: SaleId },
    /// Create a sale. Put items in it with the --sale of `import`, `item create` or `item edit`
    #[command(alias = "add", mut_arg("starts_at", |option| option.required(true)))]
    Create {
        /// A short name of your own, such as spring-drop
        id: SaleId,
        #[command(flatten)]
        settings: Settings,
        /// Take no orders until `sale resume`
        #[arg(long)]
        paused: bool,
        /// A sale that can be deleted, and stays out of lists, webhooks and exports
        #[arg(long)]
        test: bool,
    },
    /// Change a sale's settings
    Edit {
        id: SaleId,
        #[command(flatten)]
        settings: Settings,
        /// Remove settings
        #[arg(long, value_name = "SETTING", value_delimiter = ',',
            value_parser = ["name", "ends-at", "per-buyer-limit", "capacity", "hold-seconds"])]
        clear: Vec<String>,
    },
    /// Take no new orders for now. Holds can still be paid
    Pause { id: SaleId },
    /// Take orders again
    Resume { id: SaleId },
    /// End a sale now, even one that has not started. Holds can still be paid
    End { id: SaleId },
    /// Delete a test sale, with its items and orders
    Delete { id: SaleId },
}

#[derive(clap::Args, Serialize)]
pub struct Settings {
    /// What people call it
    #[arg(long)]
    name: Option<Label>,
    /// With an offset, such as 2030-01-31T20:00+08:00; or now; or from now, such as +2h
    #[arg(long, value_name = "TIME", value_parser = parse::time)]
    starts_at: Option<Time>,
    /// When it stops taking orders
    #[arg(long, value_name = "TIME", value_parser = parse::time)]
    ends_at: Option<Time>,
    /// The most units that one buyer may have, over all its items
    #[arg(long, value_name = "N", value_parser = parse::number::<Limit>)]
    per_buyer_limit: Option<Limit>,
    /// The most units that may be held or sold, over all its items
    #[arg(long, value_name = "N", value_parser = parse::number::<Count>)]
    capacity: Option<Count>,
    /// How long a buyer has to pay, such as 600 or 10m
    #[arg(long, value_name = "SECONDS", value_parser = parse::hold)]
    hold_seconds: Option<HoldSeconds>,
    /// Let anyone read its state without a token
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    public: Option<bool>,
    /// Whether buyers order at once, or go through the waiting room
    #[arg(long, value_parser = ["open", "queue"])]
    admission: Option<String>,
}

const FIELDS: &[Column] = &[
    ("Sale", "id"),
    ("Name", "name"),
    ("State", "state"),
    ("Starts", "starts_at"),
    ("Ends", "ends_at"),
    ("Held", "held"),
    ("Sold", "sold"),
    ("Capacity", "capacity"),
    ("Limit", "per_buyer_limit"),
    ("Hold seconds", "hold_seconds"),
    ("Admission", "admission"),
    ("Public", "public"),
    ("Test", "test"),
    ("Server time", "server_time"),
];

pub async fn run(command: Command, client: &Client, out: &Output) -> Result<()> {
    let call = match command {
        Command::List { test, most } => {
            let sales = client.list("/v1/sales", &[("test", test)], most.get()).await?;
            return out.list(&sales, &FIELDS[..9], "No sales.");
        }
        Command::Delete { id } => {
            delete(&id, client).await?;
            return out
                .report(&json!({"deleted": id}), |_| vec![format!("Deleted the test sale {id}.")]);
        }
        Command::Show { id } => client.get(&path(&id)),
        Command::Create { id, settings, paused, test } => {
            let mut sale = body::given(&settings)?;
            sale.extend(body::given(&json!({"id": id, "paused": paused, "test": test}))?);
            client.post("/v1/admin/sales", &sale)
        }
        Command::Edit { id, settings, clear } => {
            client.patch(&admin_path(&id), &body::patch(body::given(&settings)?, &clear)?)
        }
        Command::Pause { id } => client.patch(&admin_path(&id), &json!({"paused": true})),
        Command::Resume { id } => {
            let sale = client.patch(&admin_path(&id), &json!({"paused": false})).send().await;
            return show(&sale.map_err(explain_resuming)?, out);
        }
        Command::End { id } => end(&id, client).await?,
    };
    show(&call.send().await?, out)
}

fn show(sale: &Json, out: &Output) -> Result<()> {
    out.answer(sale, |sale| table::fields(sale, FIELDS))
}

pub async fn delete(id: &str, client: &Client) -> Result<()> {
    let _deleting = spinner("Deleting the test sale");
    client.delete(&admin_path(id)).patient().bytes().await.map(drop)
}

fn explain_resuming(error: anyhow::Error) -> anyhow::Error {
    match Refusal::caused(&error, Code::SaleEnded) {
        true => anyhow::anyhow!(
            "{error:#}. `stockade sale edit` can move its end (--ends-at) or remove it (--clear ends-at)"
        ),
        false => error,
    }
}

/// Ends it at the server's time, since this machine's clock may differ. An earlier end is kept.
async fn end<'a>(id: &SaleId, client: &'a Client) -> Result<Call<'a>> {
    let sale: Value = client.get(&path(id)).send().await?;
    let time = |field: &str| serde_json::from_value::<Time>(sale[field].clone());
    let now = time("server_time")?;
    let ends_at = time("ends_at").map_or(now, |planned| planned.min(now));
    Ok(client.patch(&admin_path(id), &json!({"ends_at": ends_at})))
}

fn path(id: &str) -> String {
    format!("/v1/sales/{}", segment(id))
}

fn admin_path(id: &str) -> String {
    format!("/v1/admin/sales/{}", segment(id))
}

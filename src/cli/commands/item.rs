//! `stockade item`: what is for sale, and how much of it.

use anyhow::{Result, anyhow};
use serde::Serialize;
use serde_json::{Value, json};

use crate::cli::{
    body::{self, Body},
    client::{Client, Json, KeyArg, Refusal, segment},
    filter::{ItemFilter, Most},
    output::Output,
    parse,
    table::{self, Column},
};
use crate::{
    domain::{Code, Count, Currency, Label, Limit, SaleId, Sku, Time},
    stock_file::{DecimalMark, parse_price},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List items and their counts
    List {
        #[command(flatten)]
        most: Most,
        #[command(flatten)]
        filter: ItemFilter,
    },
    /// Show an item
    Show { sku: Sku },
    /// Create an item
    #[command(alias = "add")]
    Create {
        /// Your own code for it, which cannot be changed later
        sku: Sku,
        /// The units that it starts with
        #[arg(long, value_name = "N", default_value = "0", value_parser = parse::number::<Count>)]
        quantity: Count,
        #[command(flatten)]
        settings: Settings,
    },
    /// Change an item's settings. `restock` changes its count
    Edit {
        sku: Sku,
        #[command(flatten)]
        settings: Settings,
        /// Remove settings
        #[arg(long, value_name = "SETTING", value_delimiter = ',',
            value_parser = ["name", "price", "per-buyer-limit", "sale", "starts-at", "ends-at"])]
        clear: Vec<String>,
    },
    /// Add or withdraw units, or record a stocktake
    #[command(allow_negative_numbers = true)]
    Restock {
        sku: Sku,
        #[command(flatten)]
        adjustment: Adjustment,
        /// When the units of --set-unsold were counted, such as 2030-01-31T06:00+08:00. What has
        /// been sold or restocked since is allowed for [default: now]
        #[arg(long, value_name = "TIME", conflicts_with_all = ["add", "withdraw", "set"])]
        as_of: Option<Time>,
        /// Shown in the item's history
        #[arg(long, value_name = "TEXT")]
        reason: Option<Label>,
        #[command(flatten)]
        key: KeyArg,
    },
    /// List the changes of an item's stock, newest first
    History {
        sku: Sku,
        #[command(flatten)]
        most: Most,
    },
}

#[derive(clap::Args, Serialize)]
pub struct Settings {
    /// What people call it
    #[arg(long)]
    name: Option<Label>,
    /// Of one unit, such as "129.90 EUR"
    #[arg(long)]
    #[serde(skip)]
    price: Option<String>,
    /// The currency of a price that names none
    #[arg(long, value_name = "CODE", requires = "price")]
    #[serde(skip)]
    currency: Option<Currency>,
    /// The price's decimal mark, which settles what 1,234 and 1.234 mean
    #[arg(long, value_name = "point|comma", requires = "price")]
    #[serde(skip)]
    decimal: Option<DecimalMark>,
    /// The most units that one buyer may have
    #[arg(long, value_name = "N", value_parser = parse::number::<Limit>)]
    per_buyer_limit: Option<Limit>,
    /// The sale that it is in. An item in none is always on sale
    #[arg(long, value_name = "ID")]
    sale: Option<SaleId>,
    /// Open later than its sale, such as 2030-01-31T20:00+08:00
    #[arg(long, value_name = "TIME", value_parser = parse::time)]
    starts_at: Option<Time>,
    /// Close earlier than its sale
    #[arg(long, value_name = "TIME", value_parser = parse::time)]
    ends_at: Option<Time>,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Adjustment {
    /// Put this many more units on sale
    #[arg(long, value_name = "N", value_parser = parse::number::<Count>)]
    add: Option<Count>,
    /// Take this many available units off sale
    #[arg(long, value_name = "N", value_parser = parse::number::<Count>)]
    withdraw: Option<Count>,
    /// A stocktake: this many are not yet sold, held ones included. Orders need not stop
    #[arg(long, value_name = "N", value_parser = parse::number::<Count>)]
    set_unsold: Option<Count>,
    /// Make this many available, on top of those that are held. Refused if an order moves the count meanwhile
    #[arg(long, value_name = "N", value_parser = parse::number::<Count>)]
    set: Option<Count>,
}

const FIELDS: &[Column] = &[
    ("SKU", "sku"),
    ("Name", "name"),
    ("Available", "available"),
    ("Held", "held"),
    ("Sold", "sold"),
    ("Total", "total"),
    ("Short", "short"),
    ("Price", "price"),
    ("Limit", "per_buyer_limit"),
    ("Sale", "sale"),
    ("Starts", "starts_at"),
    ("Ends", "ends_at"),
    ("Counted", "counted_at"),
];

const HISTORY: &[Column] = &[
    ("Time", "created_at"),
    ("Cause", "cause"),
    ("Available", "available_change"),
    ("Held", "held_change"),
    ("Sold", "sold_change"),
    ("Short", "short_change"),
    ("Orders", "orders"),
    ("First order", "order_ids/0"),
    ("Reason", "reason"),
];

pub async fn run(command: Command, client: &Client, out: &Output) -> Result<()> {
    let call = match command {
        Command::List { most, filter } => {
            filter.check(client).await?;
            let items = client.list("/v1/items", &filter, most.get()).await?;
            return out.list_as(&items, "No items.", |items| {
                table::rows(&items, &relevant(&FIELDS[..10], &items))
            });
        }
        Command::History { sku, most } => {
            let changes = client.list(&admin_path(&sku, "/history"), &(), most.get()).await?;
            return out.list_as(&changes, "Its stock has never changed.", describe_history);
        }
        Command::Show { sku } => client.get(&path(&sku)),
        Command::Create { sku, quantity, settings } => {
            let mut item = settings.body()?;
            item.extend(body::given(&json!({"sku": sku, "quantity": quantity}))?);
            client.post("/v1/admin/items", &item)
        }
        Command::Edit { sku, settings, clear } => {
            client.patch(&admin_path(&sku, ""), &body::patch(settings.body()?, &clear)?)
        }
        Command::Restock { sku, adjustment, as_of, reason, key } => {
            let mut restock = adjustment.body(&sku, as_of, client).await?;
            restock["reason"] = json!(reason);
            let call = client.post(&admin_path(&sku, "/restock"), &restock).keyed(&key);
            return show(&call.send().await.map_err(|error| adjustment.explain(error))?, out);
        }
    };
    show(&call.send().await?, out)
}

fn show(item: &Json, out: &Output) -> Result<()> {
    out.answer(item, |item| table::fields(item, &relevant(FIELDS, std::slice::from_ref(item))))
}

/// Leaves out the column of units short, unless there are any.
fn relevant(columns: &[Column], rows: &[Value]) -> Vec<Column> {
    let has_any =
        |path: &str| rows.iter().any(|row| row[path].as_i64().is_some_and(|units| units != 0));
    columns.iter().copied().filter(|(heading, path)| *heading != "Short" || has_any(path)).collect()
}

/// The API calls every change of the count `restocked`, whichever way it went.
fn describe_history(mut changes: Vec<Value>) -> Vec<String> {
    for change in changes.iter_mut().filter(|change| change["cause"] == "restocked") {
        let units = |field: &str| change[field].as_i64().unwrap_or(0);
        change["cause"] = match change["set_unsold"].as_i64() {
            Some(unsold) => format!("stocktake ({unsold} unsold)").into(),
            None if change["stocktake"] == true => "stocktake".into(),
            None if units("available_change") - units("short_change") < 0 => "withdrawn".into(),
            None => continue,
        };
    }
    table::rows(&changes, &relevant(HISTORY, &changes))
}

fn path(sku: &Sku) -> String {
    format!("/v1/items/{}", segment(sku))
}

fn admin_path(sku: &Sku, rest: &str) -> String {
    format!("/v1/admin/items/{}{rest}", segment(sku))
}

impl Settings {
    fn body(&self) -> Result<Body> {
        let mut body = body::given(self)?;
        if let Some(text) = &self.price {
            let price = parse_price(text, self.currency, self.decimal);
            let price = price.map_err(|fault| anyhow!("--price \"{text}\" {fault}"))?;
            body.insert("price".into(), json!(price));
        }
        Ok(body)
    }
}

impl Adjustment {
    /// `--set` sends the counts that it has just read. In a second run they differ, so the server
    /// sees another request under the same key, and not a repeat.
    fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        if self.set.is_some() && Refusal::caused(&error, Code::IdempotencyKeyReused) {
            return error.context(
                "nothing was set. If you have run this command before, that run took effect",
            );
        }
        error
    }

    async fn body(&self, sku: &Sku, as_of: Option<Time>, client: &Client) -> Result<Value> {
        if let Some(unsold) = self.set_unsold {
            return Ok(body::given(&json!({"set_unsold": unsold, "as_of": as_of}))?.into());
        }
        let Some(available) = self.set else {
            let [add, withdraw] =
                [self.add, self.withdraw].map(|units| units.map_or(0, Count::get));
            return Ok(json!({"quantity": add - withdraw}));
        };
        let item: Value = client.get(&path(sku)).send().await?;
        Ok(json!({
            "set_available": available,
            "expected_available": item["available"],
            "expected_total": item["total"],
        }))
    }
}

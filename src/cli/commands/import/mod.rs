//! `stockade import`: a stock file, all or nothing.

mod report;

use std::{io::Read, path::PathBuf};

use anyhow::{Context, Result, ensure};
use encoding_rs::Encoding;
use serde::Serialize;

use self::report::{Answer, Report};
use crate::cli::{
    client::{Client, KeyArg, Refusal},
    output::{Output, counted, remark, spinner},
};
use crate::{
    domain::{Code, CountRule, Currency, Import, Label, SaleId, Time},
    stock_file::{self, Choice, DecimalMark, Entry, Options, StockFile},
};

/// Room for the most items, even with a shop's descriptions.
const MAX_FILE_BYTES: u64 = 256 << 20;

#[derive(clap::Args)]
#[command(after_help = "\
A file needs a header with a sku column. It may also have name, quantity, price, currency,
per_buyer_limit, sale, starts_at and ends_at. A blank cell changes nothing. Exports of Shopify,
WooCommerce, Magento, Square and Etsy are read as they are.")]
pub struct Args {
    /// A CSV file, or - for standard input
    file: PathBuf,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Add the file's counts to what existing items have available
    #[arg(long, conflicts_with = "set")]
    add: bool,
    /// Take the file's counts as the units that are not yet sold, held ones included
    #[arg(long)]
    set: bool,
    /// When the counts were taken, such as 2030-01-31T06:00+08:00. What has been sold or restocked
    /// since is allowed for [default: now]
    #[arg(long, value_name = "TIME", requires = "set", conflicts_with = "add")]
    as_of: Option<Time>,
    /// Import the other lines if some are bad, and list those
    #[arg(long)]
    skip_bad_lines: bool,
    /// Put every item in this sale
    #[arg(long, value_name = "ID")]
    sale: Option<SaleId>,
    /// Shown with each restock in the items' history
    #[arg(long, value_name = "TEXT")]
    reason: Option<Label>,
    #[command(flatten)]
    key: KeyArg,
    #[command(flatten)]
    reading: Reading,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reading the file")]
struct Reading {
    /// The currency of prices for which the file names none
    #[arg(long, value_name = "CODE")]
    currency: Option<Currency>,
    /// The location whose counts to take, if the file has several
    #[arg(long, value_name = "NAME")]
    location: Option<String>,
    /// Read a field from this column, as in quantity="Units left" or sku=#1, or from none, as in price=
    #[arg(long = "column", value_name = "FIELD=HEADER")]
    columns: Vec<Choice>,
    /// The decimal mark, which settles what 1,234 and 1.234 mean
    #[arg(long, value_name = "point|comma")]
    decimal: Option<DecimalMark>,
    /// Such as windows-1252, gbk or shift_jis [default: UTF-8, or UTF-16 with a byte order mark]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    encoding: Option<&'static Encoding>,
    /// Take products that another shop's export marks as drafts or as archived
    #[arg(long)]
    include_unpublished: bool,
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("must name an encoding, such as windows-1252, gbk, shift_jis or utf-16le")
}

#[derive(Serialize)]
struct Request<'a> {
    items: &'a [Entry],
    counts: CountRule,
    #[serde(skip_serializing_if = "Option::is_none")]
    as_of: Option<Time>,
    dry_run: bool,
    reason: &'a Option<Label>,
}

pub async fn run(args: Args, out: &Output) -> Result<()> {
    let name = args.file.display();
    let mut file = read(&args).with_context(|| format!("cannot import {name}"))?;
    if args.skip_bad_lines {
        file.skip_bad_lines();
        // Under a key of its own: the operator's must meet the same entries in every run.
        let preview = send(&args, &file, true, &KeyArg::default()).await?;
        file.skip(preview.objections(&file.entries)?);
    }
    // A file with faults is still previewed, so that one report has the server's objections too.
    let answer = match send(&args, &file, args.dry_run || !file.faults.is_empty(), &args.key).await
    {
        // The file's own faults are worth reporting even with no server to ask about the rest.
        Err(error) if !file.faults.is_empty() => {
            remark(&format!("The sound lines could not be checked: {error:#}"));
            Answer::default()
        }
        answer => answer?,
    };
    let is_empty = file.entries.is_empty();
    let report = Report::new(file, answer, args.dry_run)?;
    out.report(&report, |report| report.describe(args.skip_bad_lines))?;
    let bad_lines = report.bad_lines();
    ensure!(bad_lines == 0, "nothing was imported: {name} has {}", counted(bad_lines, "bad line"));
    ensure!(
        !is_empty,
        "nothing was imported: every row of {name} was skipped{}",
        report.why_empty()
    );
    Ok(())
}

fn read(args: &Args) -> Result<StockFile> {
    let source: Box<dyn Read> = match args.file.to_str() {
        Some("-") => Box::new(std::io::stdin()),
        _ => Box::new(std::fs::File::open(&args.file)?),
    };
    let mut bytes = Vec::new();
    source.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    ensure!((bytes.len() as u64) < MAX_FILE_BYTES, "it is 256 MiB or more. Split it");

    let _reading = spinner("Reading the file");
    let Reading { currency, decimal, encoding, include_unpublished, .. } = args.reading;
    let options = Options {
        encoding,
        currency,
        location: args.reading.location.clone(),
        decimal,
        columns: args.reading.columns.clone(),
        now: jiff::tz::TimeZone::system().to_datetime(jiff::Timestamp::now()),
        include_unpublished,
        counts_are_added: args.add,
    };
    let mut file = stock_file::read(&bytes, &options)?;
    let (items, most) = (file.entries.len(), Import::MAX_ITEMS);
    ensure!(items <= most, "it has {items} items, and one import takes {most}. Split it");
    if args.sale.is_some() {
        file.entries.iter_mut().for_each(|entry| entry.sale.clone_from(&args.sale));
    }
    Ok(file)
}

async fn send(args: &Args, file: &StockFile, dry_run: bool, key: &KeyArg) -> Result<Answer> {
    if file.entries.is_empty() {
        return Ok(Answer::default());
    }
    let counts = match (args.add, args.set) {
        (true, _) => CountRule::Add,
        (_, true) => CountRule::Set,
        _ => CountRule::Keep,
    };
    let verb = if dry_run { "Checking" } else { "Importing" };
    let _sending = spinner(format!("{verb} {}", counted(file.entries.len(), "item")));
    let request =
        Request { items: &file.entries, counts, as_of: args.as_of, dry_run, reason: &args.reason };
    let client = Client::from_environment()?;
    let answer = client.post("/v1/admin/import", &request).keyed(key).patient().send().await;
    answer.map_err(|error| match Refusal::caused(&error, Code::TooLarge) {
        true => error.context("the items have more text than one import takes. Split the file"),
        false => error,
    })
}

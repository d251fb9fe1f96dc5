//! `stockade import`: a stock file, all or nothing.

use std::{collections::BTreeMap, io::Read, path::PathBuf};

use anyhow::{Context, Result, ensure};
use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    client::{Client, KeyArg, Refusal},
    output::{Output, counted, remark, spinner},
    table,
};
use crate::{
    domain::{CountRule, Currency, Import, ImportSummary, Label, SaleId},
    stock_file::{self, Choice, DecimalMark, Entry, Note, Options, StockFile},
};

/// Far more than the most rows take, even with a shop's descriptions.
const MAX_FILE_BYTES: u64 = 1 << 30;
/// Changes and skipped lines beyond this are only counted, unless the operator asks for a preview.
const MOST_LISTED: usize = 20;

#[derive(clap::Args)]
#[command(after_help = "\
A file needs a header with a sku column. It may also have name, quantity, price, currency,
per_buyer_limit, sale, starts_at and ends_at. A blank cell changes nothing. Exports of Shopify,
WooCommerce, Magento and Square are read as they are.")]
pub struct Args {
    /// A CSV file, or - for standard input
    file: PathBuf,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Add the file's counts to what existing items have available
    #[arg(long, conflicts_with = "set")]
    add: bool,
    /// Make the file's counts what existing items have available
    #[arg(long)]
    set: bool,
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
    /// Read a field from this column, as in quantity="Units left", or from none, as in price=
    #[arg(long = "column", value_name = "FIELD=HEADER")]
    columns: Vec<Choice>,
    /// The decimal mark, which settles what 1,234 and 1.234 mean
    #[arg(long, value_name = "point|comma")]
    decimal: Option<DecimalMark>,
    /// Such as windows-1252, gbk or shift_jis [default: UTF-8, or UTF-16 with a byte order mark]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    encoding: Option<&'static Encoding>,
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("must name an encoding, such as windows-1252, gbk, shift_jis or utf-16le")
}

#[derive(Serialize)]
struct Request<'a> {
    items: &'a [Entry],
    counts: CountRule,
    dry_run: bool,
    reason: &'a Option<Label>,
}

#[derive(Default, Deserialize)]
struct Answer {
    applied: bool,
    replayed: bool,
    summary: ImportSummary,
    changes: Vec<Change>,
    problems: Vec<Problem>,
}

#[derive(Deserialize)]
struct Problem {
    index: usize,
    problem: Refusal,
}

#[derive(Serialize, Deserialize)]
struct Change {
    #[serde(skip_serializing)]
    index: usize,
    #[serde(default)]
    line: usize,
    sku: String,
    available_before: Option<i64>,
    available_after: i64,
    settings_changed: Vec<String>,
    count_kept: bool,
}

#[derive(Serialize)]
struct Report {
    applied: bool,
    replayed: bool,
    dry_run: bool,
    summary: ImportSummary,
    changes: Vec<Change>,
    skipped: Vec<Note>,
    problems: Vec<Note>,
    columns: BTreeMap<String, String>,
    ignored_columns: Vec<String>,
    #[serde(skip)]
    entries: Vec<Entry>,
}

pub async fn run(args: Args, out: &Output) -> Result<()> {
    let name = args.file.display();
    let file = read(&args).with_context(|| format!("cannot import {name}"))?;
    let answer = match send(&args, &file).await {
        // The file's own faults are worth reporting even with no server to ask about the rest.
        Err(error) if !file.faults.is_empty() => {
            remark(&format!("The sound lines could not be checked: {error:#}"));
            Answer::default()
        }
        answer => answer?,
    };
    let report = Report::new(file, answer, args.dry_run)?;
    out.report(&report, Report::describe)?;
    let bad_lines = report.problems.chunk_by(|one, next| one.line == next.line).count();
    ensure!(bad_lines == 0, "nothing was imported: {name} has {}", counted(bad_lines, "bad line"));
    Ok(())
}

fn read(args: &Args) -> Result<StockFile> {
    let source: Box<dyn Read> = match args.file.to_str() {
        Some("-") => Box::new(std::io::stdin()),
        _ => Box::new(std::fs::File::open(&args.file)?),
    };
    let mut bytes = Vec::new();
    source.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    ensure!((bytes.len() as u64) < MAX_FILE_BYTES, "it is 1 GiB or more. Split it");

    let _reading = spinner("Reading the file");
    let Reading { currency, decimal, encoding, ref location, ref columns } = args.reading;
    let (location, columns) = (location.clone(), columns.clone());
    let mut file =
        stock_file::read(&bytes, &Options { encoding, currency, location, decimal, columns })?;
    let (items, most) = (file.entries.len(), Import::MAX_ITEMS);
    ensure!(items <= most, "it has {items} items, and one import takes {most}. Split it");
    if args.sale.is_some() {
        file.entries.iter_mut().for_each(|entry| entry.sale.clone_from(&args.sale));
    }
    Ok(file)
}

/// A file with faults is still previewed, so that one report has the server's objections too.
async fn send(args: &Args, file: &StockFile) -> Result<Answer> {
    let counts = match (args.add, args.set) {
        (true, _) => CountRule::Add,
        (_, true) => CountRule::Set,
        _ => CountRule::Keep,
    };
    let dry_run = args.dry_run || !file.faults.is_empty();
    let verb = if dry_run { "Checking" } else { "Importing" };
    let _sending = spinner(format!("{verb} {}", counted(file.entries.len(), "item")));
    let request = Request { items: &file.entries, counts, dry_run, reason: &args.reason };
    let client = Client::from_environment()?;
    client.post("/v1/admin/import", &request).keyed(&args.key).patient().send().await
}

impl Report {
    fn new(file: StockFile, mut answer: Answer, dry_run: bool) -> Result<Self> {
        let StockFile { entries, skipped, faults: mut problems, columns, ignored_columns } = file;
        let line_of = |index: usize| {
            entries
                .get(index)
                .map(|entry| entry.line)
                .context("the server's report is of another file")
        };
        for Problem { index, problem } in answer.problems {
            problems.push(Note { line: line_of(index)?, cause: problem.detail });
        }
        problems.sort_by_key(|problem| problem.line);
        for change in &mut answer.changes {
            change.line = line_of(change.index)?;
        }
        let Answer { applied, replayed, summary, changes, .. } = answer;
        let (summary, changes) =
            if problems.is_empty() { (summary, changes) } else { Default::default() };
        let columns =
            columns.into_iter().map(|(field, header)| (field.to_string(), header)).collect();
        Ok(Self {
            applied,
            replayed,
            dry_run,
            summary,
            changes,
            skipped,
            problems,
            columns,
            ignored_columns,
            entries,
        })
    }

    fn describe(&self) -> Vec<String> {
        if !self.problems.is_empty() {
            return notes(&self.problems);
        }
        let most = if self.dry_run { usize::MAX } else { MOST_LISTED };
        let skipped = notes(&self.skipped);
        let listed = skipped.iter().take(most).map(|note| format!("Skipped {note}"));
        let sections = [
            self.describe_columns(),
            self.describe_changes(most),
            abridge(listed.collect(), skipped.len(), most),
            self.describe_outcome(),
        ];
        let sections: Vec<_> = sections.into_iter().filter(|lines| !lines.is_empty()).collect();
        sections.join(&String::new())
    }

    /// Only what the operator might not expect.
    fn describe_columns(&self) -> Vec<String> {
        let renamed =
            self.columns.iter().filter(|(field, header)| !header.eq_ignore_ascii_case(field));
        let renamed: Vec<_> =
            renamed.map(|(field, header)| format!("{field} from \"{header}\"")).collect();
        let lists = [("Read", &renamed), ("Ignored columns:", &self.ignored_columns)];
        let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
        lists.map(|(start, list)| format!("{start} {}.", list.join(", "))).collect()
    }

    fn describe_changes(&self, most: usize) -> Vec<String> {
        let row = |change: &Change| {
            let (entry, after) = (&self.entries[change.index], change.available_after);
            let listed = entry.quantity.map_or(0, |count| count.get());
            let mut effects = Vec::new();
            match change.available_before {
                None => effects.push("new".into()),
                Some(_) if change.count_kept => {
                    effects.push(format!("count kept (file has {listed})"))
                }
                Some(before) if before != after => effects.push(format!("count was {before}")),
                Some(_) => {}
            }
            if !change.settings_changed.is_empty() {
                effects.push(format!("{} changed", change.settings_changed.join(" and ")));
            }
            json!({"entry": entry, "line": entry.line, "available": after, "change": effects})
        };
        let rows: Vec<_> = self.changes.iter().take(most).map(row).collect();
        let mut columns = vec![
            ("Line", "line"),
            ("SKU", "entry/sku"),
            ("Name", "entry/name"),
            ("Available", "available"),
            ("Price", "entry/price"),
            ("Limit", "entry/per_buyer_limit"),
            ("Sale", "entry/sale"),
            ("Change", "change"),
        ];
        columns
            .retain(|(_, path)| rows.iter().any(|row| row.pointer(&format!("/{path}")).is_some()));
        if rows.is_empty() {
            Vec::new()
        } else {
            abridge(table::rows(&rows, &columns), self.changes.len(), most)
        }
    }

    fn describe_outcome(&self) -> Vec<String> {
        let ImportSummary { created, updated, unchanged, counts_kept } = self.summary;
        let tally = format!(
            "{created} new, {updated} updated, {unchanged} unchanged, {} skipped",
            self.skipped.len()
        );
        let mut lines = vec![if self.dry_run {
            format!("Dry run, so nothing was changed. It would be: {tally}.")
        } else if self.replayed {
            format!("Already imported with this key, and not applied again: {tally}.")
        } else {
            format!("Imported: {tally}.")
        }];
        if counts_kept > 0 {
            lines.push(format!(
                "The file's count is NOT applied to {}. Use --add to add the file's counts to \
                 what is available, or --set to replace it; either can bring sold \
                 units back if the file is old.",
                counted(counts_kept, "existing item")
            ));
        }
        lines
    }
}

fn abridge(mut lines: Vec<String>, total: usize, most: usize) -> Vec<String> {
    if total > most {
        lines.push(format!("... and {} more. --dry-run and --json list them all.", total - most));
    }
    lines
}

/// A run of lines with one cause shares a line of the report.
fn notes(notes: &[Note]) -> Vec<String> {
    let runs = notes.chunk_by(|one, next| one.cause == next.cause && one.line + 1 == next.line);
    let describe = |run: &[Note]| match run {
        [first, .., last] => format!("lines {} to {}: {}", first.line, last.line, first.cause),
        _ => format!("line {}: {}", run[0].line, run[0].cause),
    };
    runs.map(describe).collect()
}

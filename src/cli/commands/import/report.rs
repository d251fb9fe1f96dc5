//! What an import did or would do: the file's own findings and the server's, by line.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    cli::{client::Refusal, output::counted, table},
    domain::ImportSummary,
    stock_file::{Entry, Note, StockFile},
};

/// Changes and skipped lines beyond this are only counted, unless the operator asks for a preview.
const MOST_LISTED: usize = 20;

#[derive(Default, Deserialize)]
pub struct Answer {
    applied: bool,
    replayed: bool,
    summary: ImportSummary,
    changes: Vec<Change>,
    problems: Vec<Problem>,
}

impl Answer {
    /// The entries that the server will not take, by line.
    pub fn objections(&self, entries: &[Entry]) -> Result<Vec<Note>> {
        let note = |Problem { index, problem }: &Problem| {
            Ok(Note { line: line_of(entries, *index)?, cause: problem.detail.clone() })
        };
        self.problems.iter().map(note).collect()
    }
}

fn line_of(entries: &[Entry], index: usize) -> Result<usize> {
    entries.get(index).map(|entry| entry.line).context("the server's report is of another file")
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
    #[serde(default)]
    short: i64,
    settings_changed: Vec<String>,
    count_kept: bool,
}

#[derive(Serialize)]
pub struct Report {
    applied: bool,
    replayed: bool,
    dry_run: bool,
    summary: ImportSummary,
    changes: Vec<Change>,
    skipped: Vec<Note>,
    adjusted: Vec<Note>,
    problems: Vec<Note>,
    columns: BTreeMap<String, String>,
    ignored_columns: Vec<String>,
    #[serde(skip)]
    entries: Vec<Entry>,
}

impl Report {
    pub fn new(file: StockFile, mut answer: Answer, dry_run: bool) -> Result<Self> {
        let StockFile {
            entries,
            skipped,
            adjusted,
            faults: mut problems,
            columns,
            ignored_columns,
            ..
        } = file;
        problems.extend(answer.objections(&entries)?);
        problems.sort_by_key(|problem| problem.line);
        for change in &mut answer.changes {
            change.line = line_of(&entries, change.index)?;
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
            adjusted,
            problems,
            columns,
            ignored_columns,
            entries,
        })
    }

    pub fn bad_lines(&self) -> usize {
        self.problems.chunk_by(|one, next| one.line == next.line).count()
    }

    /// What follows "every row was skipped" in the error.
    pub fn why_empty(&self) -> String {
        let first = notes(&self.skipped).into_iter().next();
        first.map(|note| format!(", starting with {note}")).unwrap_or_default()
    }

    /// With `every_note`, no skipped line is left to a count.
    pub fn describe(&self, every_note: bool) -> Vec<String> {
        if !self.problems.is_empty() {
            return notes(&self.problems);
        }
        let most = if self.dry_run { usize::MAX } else { MOST_LISTED };
        let list = |verb: &str, all: &[Note]| {
            let (all, most) = (notes(all), if every_note { usize::MAX } else { most });
            let listed = all.iter().take(most).map(|note| format!("{verb} {note}"));
            abridge(listed.collect(), all.len(), most)
        };
        let sections = [
            self.describe_columns(),
            self.describe_changes(most),
            list("Adjusted", &self.adjusted),
            list("Skipped", &self.skipped),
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
            if change.short > 0 {
                effects.push(format!("{} short", change.short));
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
        if self.entries.is_empty() {
            return Vec::new();
        }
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
                "The file's count is NOT applied to {}. Use --add if the counts are a delivery, \
                 or --set if they are all the unsold units. Unless the file is new, give --set \
                 its time with --as-of, or units sold since then come back.",
                counted(counts_kept, "existing item")
            ));
        }
        let short = self.changes.iter().filter(|change| change.short > 0).count();
        if short > 0 {
            lines.push(format!(
                "Short of units for their holds: {}. Payments for those units will be due back.",
                counted(short, "item")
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

//! `stockade export`: orders or items, as the server's CSV or as JSON Lines.

mod csv_download;
mod sink;

use std::{
    fs::File,
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use indicatif::ProgressBar;
use serde::Serialize;
use serde_json::json;
use tempfile::{NamedTempFile, TempPath};

use self::sink::Sink;
use crate::app::termination;
use crate::cli::{
    client::{Client, Json, Page},
    filter::{ItemFilter, OrderFilter},
    inert::inert_json,
    output::{Output, counted, progress},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Orders, newest first. CSV has a row for each line of an order
    Orders {
        #[command(flatten)]
        destination: Destination,
        #[command(flatten)]
        filter: OrderFilter,
    },
    /// Items, in a form that `stockade import` reads
    Items {
        #[command(flatten)]
        destination: Destination,
        #[command(flatten)]
        filter: ItemFilter,
    },
}

#[derive(clap::Args)]
pub struct Destination {
    /// Write this file, once the export is whole [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// [default: as FILE ends; or else csv, or jsonl with --json]
    #[arg(long)]
    format: Option<Format>,
    /// Begin CSV with a byte order mark, which Excel needs to show text that is not ASCII
    #[arg(long)]
    bom: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Csv,
    Jsonl,
}

impl Format {
    /// A file must not be named as one thing and hold another.
    fn implied(path: Option<&Path>, json: bool) -> Result<Self> {
        let ending = path.and_then(Path::extension).unwrap_or_default().to_string_lossy();
        Ok(match ending.to_lowercase().as_str() {
            "csv" => Self::Csv,
            "jsonl" | "ndjson" => Self::Jsonl,
            "json" if json => Self::Jsonl,
            "json" | "xlsx" | "xls" | "ods" | "tsv" => bail!(
                "an export is CSV or JSON Lines, not .{ending}. End the file's name in .csv or \
                 .jsonl, or choose with --format"
            ),
            _ if json => Self::Jsonl,
            _ => Self::Csv,
        })
    }
}

pub async fn run(command: Command, client: &Client, out: &Output) -> Result<()> {
    let exported = match command {
        Command::Orders { destination, filter } => {
            filter.check(client).await?;
            export("order", &filter, destination, client, out).await
        }
        Command::Items { destination, filter } => {
            filter.check(client).await?;
            export("item", &filter, destination, client, out).await
        }
    };
    match exported {
        Err(error) if is_closed_pipe(&error) => Ok(()),
        exported => exported,
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

async fn export(
    noun: &'static str,
    filter: &impl Serialize,
    Destination { output, format, bom }: Destination,
    client: &Client,
    out: &Output,
) -> Result<()> {
    let format = format.map_or_else(|| Format::implied(output.as_deref(), out.json), Ok)?;
    let cannot_write = || match &output {
        Some(path) => format!("cannot write {}", path.display()),
        None => "cannot write the output".into(),
    };
    let (file, draft): (Box<dyn Write + Send>, _) = match &output {
        Some(path) => open(path)
            .map(|(file, draft)| (Box::new(file) as _, draft))
            .with_context(cannot_write)?,
        None => (Box::new(out.stdout()), None),
    };
    let on_terminal = output.is_none() && io::stdout().is_terminal();
    let bar = match on_terminal {
        true => ProgressBar::hidden(),
        false => progress("{spinner} {human_pos} {msg}s exported ({elapsed})", noun),
    };

    let start = if bom && matches!(format, Format::Csv) { "\u{feff}" } else { "" };
    let mut sink = Sink::new(file, start, bar);

    let fetching = async {
        match format {
            Format::Csv => {
                let path = format!("/v1/exports/{noun}s");
                csv_download::download(client, &path, filter, &mut sink, on_terminal).await
            }
            Format::Jsonl => json_lines(client, &format!("/v1/{noun}s"), filter, &mut sink).await,
        }
    };
    let fetched = match draft {
        None => fetching.await,
        // Returning, rather than dying of the signal, removes the draft.
        Some(_) => tokio::select! {
            fetched = fetching => fetched,
            () = termination()? => bail!("interrupted, so nothing was written"),
        },
    };
    let count = sink.finish().await.with_context(cannot_write)?;
    fetched.context("the export is not complete")?;

    let Some(path) = &output else { return Ok(()) };
    draft.map(|draft| draft.persist(path)).transpose().with_context(cannot_write)?;
    out.report(&json!({"exported": count}), |_| {
        vec![format!("Wrote {} to {}.", counted(count, noun), path.display())]
    })
}

/// A file is drafted beside its place, so that a failure leaves what was there. A device, pipe or
/// link cannot be replaced, and is written directly.
fn open(path: &Path) -> io::Result<(File, Option<TempPath>)> {
    if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        return Ok((File::create(path)?, None));
    }
    let draft = NamedTempFile::new_in(path.parent().unwrap_or(path));
    // The error would name the draft, which the operator has never heard of.
    let (file, draft) = draft
        .map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => io::Error::other("its directory does not exist"),
            kind => kind.into(),
        })?
        .into_parts();
    Ok((file, Some(draft)))
}

async fn json_lines(
    client: &Client,
    path: &str,
    filter: &impl Serialize,
    sink: &mut Sink,
) -> Result<()> {
    let mut after = None;
    loop {
        let page: Page<Json> =
            client.page(path, filter, after.as_deref(), usize::MAX).send().await?;
        let lines: String = page.data.iter().map(|entry| inert_json(entry.get()) + "\n").collect();
        sink.write(lines.into(), page.data.len() as u64).await?;
        after = page.next;
        if after.is_none() {
            return Ok(());
        }
    }
}

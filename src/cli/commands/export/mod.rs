//! `stockade export`: orders or items, streamed a page at a time.

mod rows;

use std::{
    fs::File,
    io::{self, BufWriter, IsTerminal, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use clap::ValueEnum;
use indicatif::ProgressBar;
use serde::{Serialize, de::IgnoredAny};
use serde_json::{json, value::RawValue};
use tempfile::{NamedTempFile, TempPath};
use tokio::sync::mpsc;

use self::rows::{Sheet, Subject};
use crate::app::termination;
use crate::cli::{
    client::{Client, Page},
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
            export(Subject::Orders, &filter, destination, client, out).await
        }
        Command::Items { destination, filter } => {
            filter.check(client).await?;
            export(Subject::Items, &filter, destination, client, out).await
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
    subject: Subject,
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
    let (sink, draft): (Box<dyn Write + Send>, _) = match &output {
        Some(path) => open(path)
            .map(|(file, draft)| (Box::new(file) as _, draft))
            .with_context(cannot_write)?,
        None => (Box::new(out.stdout()), None),
    };
    let on_terminal = output.is_none() && io::stdout().is_terminal();
    let bar = match on_terminal {
        true => ProgressBar::hidden(),
        false => progress("{spinner} {human_pos} {msg}s exported ({elapsed})", subject.noun()),
    };

    // The next page is fetched while another thread writes this one.
    let (pages, fetched) = mpsc::channel(1);
    let writer = Writer { subject, format, bom, on_terminal };
    let writing = tokio::task::spawn_blocking(move || writer.write(fetched, sink));
    let fetching = fetch(client, subject.path(), filter, pages, &bar);
    let count = match draft {
        None => fetching.await,
        // Returning, rather than dying of the signal, removes the draft.
        Some(_) => tokio::select! {
            count = fetching => count,
            () = termination()? => bail!("interrupted, so nothing was written"),
        },
    };
    writing.await?.with_context(cannot_write)?;
    let count = count.context("the export is not complete")?;
    drop(bar);

    let Some(path) = &output else { return Ok(()) };
    draft.map(|draft| draft.persist(path)).transpose().with_context(cannot_write)?;
    out.report(&json!({"exported": count}), |_| {
        vec![format!("Wrote {} to {}.", counted(count, subject.noun()), path.display())]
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

/// Returns how many entries there were. Stops early if the writer has.
async fn fetch(
    client: &Client,
    path: &str,
    filter: &impl Serialize,
    pages: mpsc::Sender<Bytes>,
    bar: &ProgressBar,
) -> Result<u64> {
    let mut after = None;
    loop {
        let body = client.page(path, filter, after.as_deref(), usize::MAX).bytes().await?;
        let page: Page<IgnoredAny> =
            serde_json::from_slice(&body).context("the answer is no list")?;
        bar.inc(page.data.len() as u64);
        after = page.next;
        if pages.send(body).await.is_err() || after.is_none() {
            return Ok(bar.position());
        }
    }
}

struct Writer {
    subject: Subject,
    format: Format,
    bom: bool,
    on_terminal: bool,
}

impl Writer {
    fn write(self, mut pages: mpsc::Receiver<Bytes>, sink: impl Write) -> io::Result<()> {
        let mut sink = BufWriter::with_capacity(64 << 10, sink);
        // An export that fails at once must not look like one with no rows.
        let Some(first) = pages.blocking_recv() else { return Ok(()) };
        let pages = std::iter::once(first).chain(std::iter::from_fn(|| pages.blocking_recv()));
        match self.format {
            Format::Csv => self.write_csv(pages, &mut sink)?,
            Format::Jsonl => write_json_lines(pages, &mut sink)?,
        }
        sink.flush()
    }

    fn write_csv(
        &self,
        pages: impl Iterator<Item = Bytes>,
        mut sink: impl Write,
    ) -> io::Result<()> {
        if self.bom {
            sink.write_all("\u{feff}".as_bytes())?;
        }
        let mut sheet = Sheet::new(self.subject, sink, self.on_terminal)?;
        for page in pages {
            sheet.add_page(&page)?;
        }
        sheet.finish()
    }
}

fn write_json_lines(pages: impl Iterator<Item = Bytes>, mut sink: impl Write) -> io::Result<()> {
    for page in pages {
        for entry in serde_json::from_slice::<Page<&RawValue>>(&page)?.data {
            writeln!(sink, "{}", inert_json(entry.get()))?;
        }
    }
    Ok(())
}

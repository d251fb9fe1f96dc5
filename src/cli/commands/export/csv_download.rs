//! Downloads the server's CSV, and goes on from the last whole entry if the connection breaks.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::sink::Sink;
use crate::{
    cli::{
        client::{ATTEMPTS, Client, TIMEOUT},
        inert::inert,
    },
    stock_file::unguard,
};

/// With `for_terminal`, control characters in cells are spelled out.
pub async fn download(
    client: &Client,
    path: &str,
    filter: &impl Serialize,
    sink: &mut Sink,
    for_terminal: bool,
) -> Result<()> {
    let (mut progress, mut breaks) = (Progress::default(), 0);
    loop {
        let mut response = client.download(path, filter, progress.after.as_deref()).await?;
        let (mut pending, mut header_is_next) = (Vec::new(), true);
        let cause = loop {
            let chunk = match tokio::time::timeout(TIMEOUT, response.chunk()).await {
                Ok(Ok(chunk)) => chunk,
                Ok(Err(error)) => break anyhow::Error::from(error.without_url()),
                Err(silence) => break silence.into(),
            };
            pending.extend(chunk.iter().flatten());
            let whole = Whole::of(&pending, header_is_next, chunk.is_none())?;
            if whole.end > 0 {
                // A download that was taken up again begins with the header once more.
                let start = if progress.has_header { whole.header_end } else { 0 };
                let rows = &pending[start..whole.end];
                let rows = if for_terminal { spelled_out(rows)? } else { rows.into() };
                sink.write(rows, whole.entries).await?;
                pending.drain(..whole.end);
                progress = Progress { has_header: true, after: whole.last.or(progress.after) };
                header_is_next = false;
                breaks = if whole.entries > 0 { 0 } else { breaks };
            }
            if chunk.is_none() {
                return Ok(());
            }
        };
        breaks += 1;
        ensure!(breaks < ATTEMPTS, "the download broke off {ATTEMPTS} times: {cause:#}");
        tokio::time::sleep(Duration::from_millis(100) * breaks).await;
    }
}

/// What has been written so far.
#[derive(Default)]
struct Progress {
    has_header: bool,
    /// The last entry's cursor.
    after: Option<String>,
}

/// The entries at the start of some bytes that are certain to have all their rows.
#[derive(Default)]
struct Whole {
    header_end: usize,
    end: usize,
    entries: u64,
    /// The last one's cursor.
    last: Option<String>,
}

impl Whole {
    fn of(bytes: &[u8], header_is_first: bool, is_the_end: bool) -> Result<Self> {
        let mut builder = csv::ReaderBuilder::new();
        let mut reader = builder.has_headers(false).flexible(true).from_reader(bytes);
        // Each row's first cell, and where the row ends.
        let (mut rows, mut row) = (Vec::new(), csv::ByteRecord::new());
        while reader.read_byte_record(&mut row)? {
            rows.push((row[0].to_vec(), reader.position().byte() as usize));
        }
        // The last row may be cut short, and the entry before it may have more rows to come.
        rows.truncate(rows.len().saturating_sub(usize::from(!is_the_end)));
        let (header, rows) = rows.split_at(usize::from(header_is_first).min(rows.len()));
        let mut entries: Vec<_> = rows.chunk_by(|one, next| one.0 == next.0).collect();
        entries.truncate(entries.len().saturating_sub(usize::from(!is_the_end)));

        let header_end = header.first().map_or(0, |(_, end)| *end);
        let Some((cursor, end)) = entries.last().and_then(|rows| rows.last()) else {
            // A header alone would look like an export that found nothing.
            return Ok(Self {
                header_end,
                end: if is_the_end { header_end } else { 0 },
                ..Self::default()
            });
        };
        let cursor = str::from_utf8(cursor).context("the answer is not UTF-8")?;
        let last = Some(unguard(cursor).unwrap_or(cursor).into());
        Ok(Self { header_end, end: *end, entries: entries.len() as u64, last })
    }
}

fn spelled_out(rows: &[u8]) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in csv::ReaderBuilder::new().has_headers(false).from_reader(rows).records() {
        writer.write_record(row?.iter().map(|cell| inert(cell).into_owned()))?;
    }
    Ok(writer.into_inner()?)
}

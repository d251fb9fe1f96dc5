//! Everything that a command prints. Users' text passes through here, and comes out inert.

use std::{
    borrow::Cow,
    cell::Cell,
    io::{self, Write},
    time::Duration,
};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde_json::Value;

use super::{
    client::{Json, Page, Refusal},
    inert::{inert, inert_json},
    table::{self, Column},
};

pub struct Output {
    pub json: bool,
    /// A script gets one JSON document: the command's own, or else the error's.
    has_printed: Cell<bool>,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json, has_printed: Cell::new(false) }
    }

    /// Prints `value` for a script, or else the lines that `describe` makes of it.
    pub fn report<T: Serialize>(
        &self,
        value: &T,
        describe: impl FnOnce(&T) -> Vec<String>,
    ) -> Result<()> {
        if self.json {
            return self.print(&format!("{}\n", inert_json(&serde_json::to_string(value)?)));
        }
        self.print(&describe(value).iter().map(|line| inert(line) + "\n").collect::<String>())
    }

    /// The same for an answer of the server's, which a script gets as it came.
    pub fn answer(&self, json: &Json, describe: impl FnOnce(&Value) -> Vec<String>) -> Result<()> {
        let value = serde_json::from_str(json.get())?;
        self.report(json, |_| describe(&value))
    }

    pub fn list(&self, list: &Page<Json>, columns: &[Column], if_empty: &str) -> Result<()> {
        self.list_as(list, if_empty, |rows| table::rows(&rows, columns))
    }

    /// The same for a list whose layout depends on what is in it.
    pub fn list_as(
        &self,
        list: &Page<Json>,
        if_empty: &str,
        describe: impl FnOnce(Vec<Value>) -> Vec<String>,
    ) -> Result<()> {
        let rows = list.data.iter().map(|row| serde_json::from_str(row.get()));
        let rows: Vec<Value> = rows.collect::<Result<_, _>>()?;
        self.report(
            list,
            |_| if rows.is_empty() { vec![if_empty.into()] } else { describe(rows) },
        )?;
        if list.next.is_some() && !self.json {
            remark(&format!(
                "There are more than these {}. Raise --limit to see them.",
                list.data.len()
            ));
        }
        Ok(())
    }

    /// A closed pipe is not an error. The command carries on, so that it can still report a real one.
    pub fn print(&self, text: &str) -> Result<()> {
        let mut stdout = self.stdout().lock();
        match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written.context("cannot write the output"),
        }
    }

    pub fn stdout(&self) -> io::Stdout {
        self.has_printed.set(true);
        io::stdout()
    }

    pub fn failure(&self, error: &anyhow::Error) {
        let message = format!("{error:#}");
        if self.json && !self.has_printed.get() {
            let refusal = error.downcast_ref::<Refusal>();
            let mut problem = refusal.map(|refusal| refusal.more.clone()).unwrap_or_default();
            problem.insert("code".into(), refusal.map_or("failed", |refusal| &refusal.code).into());
            problem.insert("detail".into(), message.as_str().into());
            self.report(&problem, |_| Vec::new()).ok();
        }
        format!("error: {message}").lines().for_each(remark);
    }
}

/// A line for the operator that is no part of the result.
pub fn remark(line: &str) {
    writeln!(io::stderr(), "{}", inert(line)).ok();
}

/// "1 item", "2 items".
pub fn counted(count: impl std::fmt::Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// Drawn on standard error if that is a terminal, and cleared when dropped.
pub fn progress(template: &str, message: impl Into<Cow<'static, str>>) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are constants");
    let bar = ProgressBar::no_length().with_style(style).with_message(message);
    bar.enable_steady_tick(Duration::from_millis(120));
    bar.with_finish(ProgressFinish::AndClear)
}

/// For work whose end cannot be seen from here.
pub fn spinner(message: impl Into<Cow<'static, str>>) -> ProgressBar {
    progress("{spinner} {msg} ({elapsed})", message)
}

//! The operator's commands: the real binary, against a real server.

mod commands;
mod connection;
mod day;
mod export;
mod import;
mod rehearse;
mod stock_files;

use std::process::{Output, Stdio};

use tokio::{io::AsyncWriteExt, process::Command};

use crate::harness::*;

/// A terminal whose variables name a server.
struct Operator {
    url: String,
    token: &'static str,
}

struct Run {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Operator {
    fn at(server: &Client) -> Self {
        Self { url: server.url.clone(), token: ADMIN }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::from(stockade());
        command
            .args(arguments)
            .env("STOCKADE_URL", &self.url)
            .env("STOCKADE_ADMIN_TOKEN", self.token);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        command
    }

    async fn run_with(&self, arguments: &[&str]) -> Run {
        self.command(arguments).output().await.unwrap().into()
    }

    /// For arguments with no spaces in them.
    async fn run(&self, line: &str) -> Run {
        self.run_with(&words(line)).await
    }

    async fn json(&self, line: &str) -> Value {
        self.run(&format!("{line} --json")).await.succeeded().json()
    }

    async fn import(&self, file: impl AsRef<[u8]>, options: &str) -> Run {
        let mut command = self.command(&words(&format!("import - {options}")));
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(file.as_ref()).await.unwrap();
        child.wait_with_output().await.unwrap().into()
    }

    /// Runs it into a pipe that nobody reads any more.
    async fn run_unread(&self, line: &str) -> Run {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let child = self.command(&words(line)).stdout(writer).spawn().unwrap();
        child.wait_with_output().await.unwrap().into()
    }
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

impl From<Output> for Run {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: status.code(), stdout, stderr }
    }
}

impl Run {
    #[track_caller]
    fn succeeded(self) -> Self {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self
    }

    /// It succeeded, and printed these words, however they are spaced.
    #[track_caller]
    fn says(self, expected: &str) -> Self {
        self.succeeded().printed(expected)
    }

    #[track_caller]
    fn printed(self, expected: &str) -> Self {
        assert!(
            words(&self.stdout).join(" ").contains(expected),
            "no {expected:?} in\n{}",
            self.stdout
        );
        self
    }

    #[track_caller]
    fn failed(self, cause: &str) -> Self {
        assert!(
            matches!(self.code, Some(1 | 2)),
            "{:?}: {}{}",
            self.code,
            self.stdout,
            self.stderr
        );
        assert!(self.stderr.contains(cause), "no {cause:?} in\n{}", self.stderr);
        self
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).expect(&self.stdout)
    }
}

/// The rows of an export, as objects.
fn csv_rows(text: &str) -> Vec<Value> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let rows = reader.deserialize::<std::collections::BTreeMap<String, String>>();
    rows.map(|row| json!(row.unwrap())).collect()
}

fn id_of(value: &Value) -> &str {
    value["id"].as_str().unwrap()
}

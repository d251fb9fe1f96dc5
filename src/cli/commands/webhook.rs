//! `stockade webhook`: deliveries that did not get through.

use anyhow::Result;
use serde_json::json;

use crate::cli::{
    client::{Client, Json},
    filter::Most,
    output::{Output, counted},
    table::Column,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List webhooks that have failed, oldest first
    #[command(alias = "list")]
    Failed {
        /// Only dead letters, which have no next attempt
        #[arg(long)]
        dead: bool,
        #[command(flatten)]
        most: Most,
    },
    /// Send failed webhooks again now
    #[command(override_usage = "stockade webhook redeliver <ID|--all>")]
    Redeliver {
        /// From the first column of `webhook failed`
        #[arg(required_unless_present = "all")]
        id: Option<u64>,
        /// Every one that has failed
        #[arg(long, conflicts_with = "id")]
        all: bool,
    },
    /// Give up on failed webhooks. Their events stay in the feed
    #[command(override_usage = "stockade webhook discard <ID|--dead>")]
    Discard {
        /// From the first column of `webhook failed`
        #[arg(required_unless_present = "dead")]
        id: Option<u64>,
        /// Every dead letter
        #[arg(long, conflicts_with = "id")]
        dead: bool,
    },
}

const FAILURES: &[Column] = &[
    ("Id", "id"),
    ("Endpoint", "endpoint"),
    ("Event", "event/type"),
    ("Attempts", "attempts"),
    ("Failed", "failed_at"),
    ("Next attempt", "retry_at"),
    ("Error", "error"),
];

pub async fn run(command: Command, client: &Client, out: &Output) -> Result<()> {
    match command {
        Command::Failed { dead, most } => {
            let filter = [("dead", dead.then_some(true))];
            let failed = client.list("/v1/admin/webhooks/failed", &filter, most.get()).await?;
            out.list(
                &failed,
                FAILURES,
                if dead { "No dead letters." } else { "No failed webhooks." },
            )
        }
        Command::Redeliver { id, .. } => {
            out.answer(&act(client, id, "redeliver").await?, |answer| {
                vec![format!("Queued {} to be sent again.", counted(&answer["queued"], "webhook"))]
            })
        }
        Command::Discard { id, .. } => out.answer(&act(client, id, "discard").await?, |answer| {
            vec![format!("Discarded {}.", counted(&answer["discarded"], "webhook"))]
        }),
    }
}

/// Acts on one delivery or, with no `id`, on all that the action is for.
async fn act(client: &Client, id: Option<u64>, action: &str) -> Result<Json> {
    let one = id.map(|id| format!("/failed/{id}")).unwrap_or_default();
    client.post(&format!("/v1/admin/webhooks{one}/{action}"), &json!({})).patient().send().await
}

//! `stockade audit`: do the counts add up?

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cli::{
    client::{Client, segment},
    output::{Output, counted, spinner},
    table::{self, Column},
};

const FINDINGS: &[Column] = &[
    ("Kind", "kind"),
    ("Id", "id"),
    ("Count", "field"),
    ("Stored", "stored"),
    ("Recomputed", "recomputed"),
    ("From", "source"),
];

#[derive(Serialize, Deserialize)]
pub struct Audit {
    ok: bool,
    pub findings: Vec<Value>,
}

pub async fn run(client: &Client, out: &Output) -> Result<()> {
    let audit = fetch(client, None).await?;
    out.report(&audit, |audit| match audit.ok {
        true => vec!["Every count agrees with the orders and the journal.".into()],
        false => table::rows(&audit.findings, FINDINGS),
    })?;
    ensure!(audit.ok, "the counts do not add up: {}", counted(audit.findings.len(), "finding"));
    Ok(())
}

pub async fn fetch(client: &Client, test_sale: Option<&str>) -> Result<Audit> {
    let _auditing = spinner("Recomputing every count");
    let query = test_sale.map(|sale| format!("?test_sale={}", segment(sale))).unwrap_or_default();
    client.get(&format!("/v1/admin/audit{query}")).patient().send().await
}

//! The audit.

use super::{PATIENT, Planning, Result, Store};
use crate::domain::Finding;

impl Store {
    /// The first thousand counts that disagree with the orders or the journal.
    pub async fn audit(&self) -> Result<Vec<Finding>> {
        let sql = include_str!("../../sql/audit.sql");
        let rows = self.read_with(Planning::Bulk, PATIENT, sql, &[]).await?;
        let finding = |row: &tokio_postgres::Row| Finding {
            kind: row.get("kind"),
            id: row.get("id"),
            field: row.get("field"),
            source: row.get("source"),
            stored: row.get("stored"),
            recomputed: row.get("recomputed"),
        };
        Ok(rows.iter().map(finding).collect())
    }
}

//! The audit.

use crate::domain::{Finding, Id, Problem, SaleId};
use crate::postgres::{PATIENT, Planning, Result, Store, column};

impl Store {
    /// The first thousand counts that disagree with the orders or the journal.
    pub async fn audit(&self) -> Result<Vec<Finding>> {
        self.findings(None, None).await
    }

    /// A test sale can be audited alone, because no item moves into or out of it.
    pub async fn audit_test_sale(&self, id: &SaleId) -> Result<Vec<Finding>> {
        if !self.sale(id).await?.0.test {
            return Err(Problem::invalid("test_sale", "is not a test sale").into());
        }
        let first_item_made = "
            SELECT stockade.first_id_at(coalesce(min(made), now()))
            FROM stockade.items i,
                 LATERAL (SELECT min(at) AS made FROM stockade.movements WHERE sku = i.sku) history
            WHERE sale = $1";
        let least = column(self.read(first_item_made, &[id]).await?)?.pop();
        self.findings(Some(id), least).await
    }

    async fn findings(&self, sale: Option<&SaleId>, least: Option<Id>) -> Result<Vec<Finding>> {
        let sql = include_str!("../../../sql/queries/audit.sql");
        let rows =
            self.for_audit().read_with(Planning::Bulk, PATIENT, sql, &[&sale, &least]).await?;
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

//! Imports: many items in one transaction.

use postgres_types::Json;

use crate::domain::{Code, Import, ImportReport, Key, Sku, Spellings};
use crate::postgres::{Error, PATIENT, Planning, Result, Store, batch::READ_FACTS, column};

/// The stored SKUs that differ from these only in letter case.
pub(super) const TWINS: &str = "
    SELECT i.sku FROM unnest($1::text[], $2::text[]) entry (sku, folded_sku)
    JOIN stockade.items i USING (folded_sku) WHERE i.sku <> entry.sku";

impl Store {
    /// `digest` tells a repeat of this import from another one with the same key.
    pub async fn import(&self, import: &Import, key: &Key, digest: &[u8]) -> Result<ImportReport> {
        let (store, needs) = (self.for_bulk(), import.needs());
        let folded: Vec<_> = needs.skus.iter().map(Sku::folded).collect();
        let entries = [&needs.skus as _, &folded as _];
        let restock_key = format!("import-{:032x}", rand::random::<u128>());
        let restock_key = restock_key.parse().map_err(Error::Fault)?;
        let earlier = "SELECT digest, summary FROM stockade.imports WHERE key = $1";
        if import.dry_run {
            // A preview must not show changes that the import itself would not make.
            if !self.read(earlier, &[key]).await?.is_empty() {
                let detail =
                    "An import has used this key, so another with it would change nothing.";
                Err(Code::IdempotencyKeyReused.because(detail))?;
            }
            let twins = store.read_with(Planning::Free, PATIENT, TWINS, &entries).await?;
            let facts = store.read_with(Planning::Free, PATIENT, READ_FACTS, &[&needs]).await?;
            let mut ledger = store.ledger(facts[0].try_get(0)?);
            return Ok(ledger.import(import, Spellings::new(column(twins)?), &restock_key)?);
        }

        let remember = "INSERT INTO stockade.imports VALUES ($1, $2, $3)";
        store
            .edit(&needs, async |client, ledger| {
                if let Some(earlier) = client.query_opt(earlier, &[key]).await? {
                    if earlier.try_get::<_, &[u8]>(0)? != digest {
                        Err(Code::IdempotencyKeyReused
                            .because("This key was used for another import."))?;
                    }
                    let Json(summary) = earlier.try_get(1)?;
                    let report = ImportReport::default();
                    return Ok(ImportReport { applied: true, replayed: true, summary, ..report });
                }
                let twins = Spellings::new(column(client.query(TWINS, &entries).await?)?);
                let mut report = ledger.import(import, twins, &restock_key)?;
                report.applied = report.problems.is_empty();
                if report.applied {
                    client.run(remember, &[key, &digest, &Json(&report.summary)]).await?;
                } else {
                    drop(ledger.take_changes());
                }
                Ok(report)
            })
            .await
    }
}

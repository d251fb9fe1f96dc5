//! Sales. Every edit takes the sale's lock, so no order is decided on settings that have changed.

use crate::domain::{Code, Ledger, Needs, NewSale, Problem, Sale, SaleId, SalePatch, Time};
use crate::postgres::{PROMPT, Planning, Result, Store, column};

impl Store {
    /// Sales come with the database's time, which decides their state.
    pub async fn create_sale(&self, new: NewSale) -> Result<(Sale, Time)> {
        let sale = new.into_sale(&self.policy)?;
        let insert = "INSERT INTO this_release.sale_record SELECT ($1::this_release.sale_record).*";
        self.edit(&needs(&sale.id), async |client, ledger| {
            if ledger.sale(&sale.id).is_some() {
                return Err(Code::AlreadyExists.because("A sale has this id.").into());
            }
            client.run(insert, &[&sale]).await?;
            Ok((sale.clone(), ledger.now()))
        })
        .await
    }

    pub async fn edit_sale(&self, id: &SaleId, patch: &SalePatch) -> Result<(Sale, Time)> {
        let update = "
            UPDATE stockade.sales s
            SET name = e.name, starts_at = e.starts_at, ends_at = e.ends_at, paused = e.paused,
                per_buyer_limit = e.per_buyer_limit, capacity = e.capacity,
                hold_seconds = e.hold_seconds, public = e.public, admission = e.admission
            FROM (SELECT ($1::this_release.sale_record).*) e WHERE s.id = e.id";
        let timed_items = "SELECT i FROM this_release.item_record i
                           WHERE sale = $1 AND coalesce(starts_at, ends_at) IS NOT NULL";
        self.edit(&needs(id), async |client, ledger| {
            let items = match patch.starts_at.is_some() || patch.ends_at.is_some() {
                true => column(client.rows(timed_items, &[id]).await?)?,
                false => Vec::new(),
            };
            let sale = patch.apply(locked(ledger, id)?, &items, &self.policy, ledger.now())?;
            client.run(update, &[&sale]).await?;
            Ok((sale, ledger.now()))
        })
        .await
    }

    pub async fn delete_test_sale(&self, id: &SaleId) -> Result<()> {
        // Its items are locked with it, in the writers' order, so that deleting them cannot deadlock.
        let skus =
            column(self.read("SELECT sku FROM stockade.items WHERE sale = $1", &[id]).await?)?;
        self.for_bulk()
            .edit(&Needs { skus, ..needs(id) }, async |client, ledger| {
                locked(ledger, id)?.check_deletable()?;
                // Where a few items fill the journal, the planner expects these to, and would read it all.
                client.batch_execute("SET LOCAL enable_seqscan = off").await?;
                client
                    .run(include_str!("../../../sql/queries/delete_test_sale.sql"), &[id])
                    .await
                    .map(drop)
            })
            .await
    }

    pub async fn sale(&self, id: &SaleId) -> Result<(Sale, Time)> {
        let ledger = self.snapshot(&needs(id)).await?;
        Ok((locked(&ledger, id)?.clone(), ledger.now()))
    }

    /// In id order.
    pub async fn sales(
        &self,
        with_test: bool,
        after: Option<&SaleId>,
        limit: i64,
    ) -> Result<Vec<(Sale, Time)>> {
        let sql = "SELECT s, now() FROM this_release.sale_record s
                   WHERE ($1 OR NOT test) AND ($2::text IS NULL OR id > $2) ORDER BY id LIMIT $3";
        let rows = self
            .read_with(Planning::InIndexOrder, PROMPT, sql, &[&with_test, &after, &limit])
            .await?;
        Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
    }
}

fn needs(id: &SaleId) -> Needs {
    Needs { sales: vec![id.clone()], ..Needs::default() }
}

fn locked<'a>(ledger: &'a Ledger, id: &SaleId) -> Result<&'a Sale, Problem> {
    ledger.sale(id).ok_or_else(|| Problem::not_found("sale"))
}

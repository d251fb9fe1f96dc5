//! Payments that bought nothing.

use crate::domain::{Id, Needs, Payment, Problem, Reference};
use crate::postgres::{Planning, Result, Store, column};

impl Store {
    /// Those not yet paid back, oldest first.
    pub async fn refunds_due(
        &self,
        with_test: bool,
        after: Option<Id>,
        limit: i64,
    ) -> Result<Vec<Payment>> {
        let sql = "
            SELECT p FROM this_release.payment_record p
            WHERE refund_reason IS NOT NULL AND settled_at IS NULL AND ($2::uuid IS NULL OR id > $2)
              AND ($1 OR NOT (SELECT test FROM stockade.orders o WHERE o.id = p.order_id))
            ORDER BY id LIMIT $3";
        column(self.read_durable(Planning::InIndexOrder, sql, &[&with_test, &after, &limit]).await?)
    }

    /// Settling twice keeps the first time and reference. Also says whether this was a repeat.
    pub async fn settle(&self, id: Id, reference: Option<&Reference>) -> Result<(Payment, bool)> {
        let find = "SELECT p FROM this_release.payment_record p
                    WHERE id = $1 AND refund_reason IS NOT NULL FOR NO KEY UPDATE";
        let settle = "
            UPDATE this_release.payment_record p
            SET settled_at = coalesce(settled_at, now()),
                settlement_reference = coalesce(settlement_reference, $2)
            WHERE id = $1 AND refund_reason IS NOT NULL RETURNING p";
        self.edit(&Needs::default(), async |client, _| {
            let before = column::<Payment>(client.rows(find, &[&id]).await?)?.pop();
            let before = before.ok_or_else(|| Problem::not_found("refund due"))?;
            let after = client.one(settle, &[&id, &reference]).await?.try_get(0)?;
            Ok((after, before.settled_at.is_some()))
        })
        .await
    }
}

//! Payments that bought nothing.

use crate::domain::{Id, Needs, Payment, Problem, Reference};
use crate::postgres::{PROMPT, Planning, Result, Store, column};

impl Store {
    /// Those not yet paid back, oldest first.
    pub async fn refunds_due(
        &self,
        with_test: bool,
        after: Option<Id>,
        limit: i64,
    ) -> Result<Vec<Payment>> {
        let sql = "
            SELECT p FROM stockade.payment_record p
            WHERE refund_reason IS NOT NULL AND settled_at IS NULL AND ($2::uuid IS NULL OR id > $2)
              AND ($1 OR NOT (SELECT test FROM stockade.orders o WHERE o.id = p.order_id))
            ORDER BY id LIMIT $3";
        column(
            self.read_with(Planning::InIndexOrder, PROMPT, sql, &[&with_test, &after, &limit])
                .await?,
        )
    }

    /// Settling twice keeps the first time and reference.
    pub async fn settle(&self, id: Id, reference: Option<&Reference>) -> Result<Payment> {
        let sql = "
            WITH settled AS (
                UPDATE stockade.payment_record p
                SET settled_at = coalesce(settled_at, now()),
                    settlement_reference = coalesce(settlement_reference, $2)
                WHERE id = $1 AND refund_reason IS NOT NULL RETURNING p)
            SELECT (SELECT p FROM settled)";
        self.edit(&Needs::default(), async |client, _| {
            let payment: Option<Payment> = client.one(sql, &[&id, &reference]).await?.try_get(0)?;
            Ok(payment.ok_or_else(|| Problem::not_found("refund due"))?)
        })
        .await
    }
}

//! Erasing a buyer.

use crate::domain::{Buyer, Needs, check_erasable};
use crate::postgres::{PATIENT, Planning, Result, Store};

impl Store {
    /// Returns the number of orders that now belong to a made-up buyer instead.
    pub async fn erase_buyer(&self, buyer: &Buyer) -> Result<i64> {
        let touched = "
            SELECT coalesce(array_agg(DISTINCT sku), '{}'),
                   array_remove(coalesce(array_agg(DISTINCT sale), '{}'), NULL)
            FROM stockade.orders, unnest(skus) sku
            WHERE buyer_print = stockade.fingerprint($1) AND buyer = $1";
        // With EXISTS, the planner may go through every refund due for each order.
        let open = "
            SELECT count(*) FILTER (WHERE status = 'held'),
                   count(*) FILTER (WHERE (
                       SELECT bool_or(refund_reason IS NOT NULL AND settled_at IS NULL)
                       FROM stockade.payments p WHERE p.order_id = o.id))
            FROM stockade.orders o WHERE buyer_print = stockade.fingerprint($1) AND buyer = $1";
        // An order for other items that arrives meanwhile is not locked, and counts as a later one.
        // `= ANY` hashes the locked SKUs, where `<@` would go through them all for each order.
        let erase = "
            WITH erased AS (
                UPDATE stockade.orders
                SET buyer = $2, buyer_print = stockade.fingerprint($2), key = NULL,
                    key_print = NULL, metadata = NULL
                WHERE buyer_print = stockade.fingerprint($1) AND buyer = $1
                  AND (SELECT bool_and(sku = ANY ($3)) FROM unnest(skus) sku)
                  AND (sale IS NULL OR sale = ANY ($4))
                RETURNING id, refunded
            ), refund_keys AS (
                UPDATE stockade.refunds SET key = NULL
                WHERE order_id = ANY (ARRAY(SELECT id FROM erased WHERE refunded IS NOT NULL))
            ), tallies AS (
                DELETE FROM stockade.tallies WHERE buyer = $1
            )
            SELECT count(*) FROM erased";

        let store = self.for_bulk();
        let touched = &store.read_with(Planning::Free, PATIENT, touched, &[buyer]).await?[0];
        let needs = Needs { skus: touched.get(0), sales: touched.get(1), ..Needs::default() };
        let stand_in = format!("erased-{:032x}", rand::random::<u128>());
        store
            .edit(&needs, async |client, _| {
                let open = client.one(open, &[buyer]).await?;
                check_erasable(open.get(0), open.get(1))?;
                Ok(client.one(erase, &[buyer, &stand_in, &needs.skus, &needs.sales]).await?.get(0))
            })
            .await
    }
}

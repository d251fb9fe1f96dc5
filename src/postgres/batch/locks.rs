//! Who is keeping a lock that a transaction needs.

use std::time::{Duration, Instant};

use crate::{
    domain::{Id, Needs, SaleId, Sku},
    postgres::{Error, Result, Store, store::Script},
};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum LockSubject {
    Item(Sku),
    Sale(SaleId),
    Order(Id),
}

/// Something that cannot be changed now, and a name for a transaction that is in the way. An item
/// also waits for its sale's lock, and an order for those of its items.
#[derive(Debug)]
pub struct Held {
    pub subject: LockSubject,
    pub holder: String,
}

impl Store {
    /// Waits for nobody.
    pub async fn lock_holders(
        &self,
        subjects: impl Iterator<Item = LockSubject>,
    ) -> Result<Vec<Held>> {
        let (mut skus, mut sales, mut orders) = (Vec::new(), Vec::new(), Vec::new());
        for subject in subjects {
            match subject {
                LockSubject::Item(sku) => skus.push(sku),
                LockSubject::Sale(id) => sales.push(id),
                LockSubject::Order(id) => orders.push(id),
            }
        }
        let script =
            Script::writing("SELECT this_release.prepare_to_write(1000, false)", "ROLLBACK");
        let sql = "SELECT * FROM this_release.lock_holders($1, $2, $3)";
        let held = |row: &tokio_postgres::Row| {
            let subject = match (row.try_get("sku")?, row.try_get("sale")?) {
                (Some(sku), _) => LockSubject::Item(sku),
                (_, Some(sale)) => LockSubject::Sale(sale),
                _ => LockSubject::Order(row.try_get("order_id")?),
            };
            Ok(Held { subject, holder: row.try_get("holder")? })
        };
        self.query(script, sql, &[&skus, &sales, &orders]).await?.iter().map(held).collect()
    }

    /// Returns when those who now hold locks of `needs` have let go, and keeps no connection meanwhile.
    pub(super) async fn wait_for_holders(&self, needs: &Needs, until: Instant) -> Result<()> {
        let subjects = || {
            let items = needs.skus.iter().cloned().map(LockSubject::Item);
            items.chain(needs.sales.iter().cloned().map(LockSubject::Sale))
        };
        let mut first = self.lock_holders(subjects()).await?;
        loop {
            self.end_frozen_writers().await;
            if first.is_empty() {
                return Ok(());
            } else if Instant::now() > until {
                return Err(Error::Locked);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
            let now = self.lock_holders(subjects()).await?;
            first.retain(|held| now.iter().any(|still| still.holder == held.holder));
        }
    }

    /// Ends the transactions of replicas that have stopped in the middle of one.
    pub async fn end_frozen_writers(&self) {
        let sql = "SELECT this_release.end_frozen_writers()";
        match self.query(Script::writing("", "COMMIT"), sql, &[]).await {
            Ok(ended) if ended[0].get::<_, i64>(0) > 0 => {
                log::warn!("ended the transaction of a replica that had stopped answering");
            }
            // Replicas that log in as different roles may not end each other; timeouts still apply.
            Err(error @ Error::Fault(_)) => log::warn!("cannot end a frozen transaction: {error}"),
            _ => {}
        }
    }
}

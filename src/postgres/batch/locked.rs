//! The two round trips of a transaction that decides under its locks.

use std::{pin::pin, time::Duration};

use bytes::Bytes;
use tokio_postgres::{CopyInSink, Statement, binary_copy::BinaryCopyInWriter};

use super::commit::Commit;
use crate::{
    domain::{Changes, Facts, Needs, Placed},
    postgres::{
        Client, Result,
        wire::{COPY_ORDERS, ChangesRow, CopiedOrder},
    },
};

pub const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";

pub type OpenCopy = CopyInSink<Bytes>;

/// The arguments of `lock_facts` in sql/functions.
pub struct Locking {
    pub patience: Duration,
    pub bulk: bool,
    pub thorough: bool,
}

/// The statements, prepared beforehand so that they reach the server in order.
pub struct Locked<'a> {
    client: &'a Client,
    lock: Statement,
    copy: Statement,
    record: Statement,
}

impl<'a> Locked<'a> {
    pub async fn prepare(client: &'a Client) -> Result<Self> {
        Ok(Self {
            client,
            lock: client.statement("SELECT this_release.lock_facts($1, $2, $3, $4)").await?,
            copy: client.statement(COPY_ORDERS).await?,
            record: client.statement("SELECT this_release.record($1)").await?,
        })
    }

    pub async fn begin(&self, begin: &str, needs: &Needs, locking: Locking) -> Result<Facts> {
        let lock_ms = locking.patience.as_millis() as i32;
        let params = [needs as _, &lock_ms as _, &locking.bulk as _, &locking.thorough as _];
        let ((), facts) = tokio::try_join!(
            biased;
            self.client.batch_execute(begin),
            self.client.query_one(&self.lock, &params),
        )?;
        Ok(facts.try_get(0)?)
    }

    /// Starts the `COPY` that `commit` will fill. It needs an answer from the server, which can come
    /// in the same round trip as the facts. Until `commit`, the connection can do nothing else.
    pub async fn begin_copy(&self) -> Result<OpenCopy> {
        Ok(self.client.copy_in(&self.copy).await?)
    }

    pub async fn commit(
        &self,
        changes: &Changes,
        copy: Option<OpenCopy>,
        commit: &mut Commit,
    ) -> Result<()> {
        let placed = ChangesRow::sorted(changes);
        let row = ChangesRow::new(changes, if copy.is_some() { &[] } else { &placed });
        let params = [&row as _];
        let writes = async {
            let record = self.client.execute(&self.record, &params);
            tokio::try_join!(biased; copy_orders(copy, &placed), record).map(Some)
        };
        commit.after(self.client, writes).await.map(drop)
    }
}

async fn copy_orders(
    copy: Option<OpenCopy>,
    orders: &[&Placed],
) -> Result<u64, tokio_postgres::Error> {
    let Some(copy) = copy else { return Ok(0) };
    let mut writer = pin!(BinaryCopyInWriter::new(copy, &CopiedOrder::TYPES));
    for order in orders {
        writer.as_mut().write(&CopiedOrder::of(order).columns()).await?;
    }
    writer.finish().await
}

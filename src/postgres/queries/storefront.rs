//! What PostgreSQL knows that the crowd needs: sales with their items, draws and the signing key.

use crate::domain::{Admission, Draw, Problem, SaleId, Signer, Storefront, Time};
use crate::postgres::{Result, Store, column};

impl Store {
    /// With the database's time.
    pub async fn signer(&self) -> Result<(Signer, Time)> {
        let sql = "SELECT (SELECT secret FROM stockade.signing_key), clock_timestamp()";
        let row = &self.read(sql, &[]).await?[0];
        Ok((Signer::new(row.try_get(0)?), row.try_get(1)?))
    }

    /// Those of `ids` that are public or have a waiting room.
    pub async fn facing_the_crowd(&self, ids: &[SaleId]) -> Result<Vec<SaleId>> {
        let sql = "SELECT id FROM stockade.sales
                   WHERE id = ANY ($1) AND (public OR admission = 'queue')";
        column(self.read(sql, &[&ids]).await?)
    }

    /// Seeds a queued sale's draw on the first reading, and makes it on the first after the start.
    pub async fn storefront(&self, id: &SaleId) -> Result<Storefront> {
        let front = self.read_storefront(id).await?;
        let started = front.now >= front.sale.starts_at;
        let settled = front.draw.as_ref().is_some_and(|draw| draw.is_made || !started);
        if settled || front.sale.admission != Admission::Queue {
            return Ok(front);
        }
        let sql = "
            INSERT INTO stockade.draws AS d (sale, seed, drawn_at)
            SELECT id, encode($2, 'hex'), CASE WHEN starts_at <= now() THEN now() END
            FROM stockade.sales WHERE id = $1
            ON CONFLICT (sale) DO UPDATE SET drawn_at = coalesce(d.drawn_at, excluded.drawn_at)";
        self.write(sql, &[id, &rand::random::<[u8; 32]>().as_slice()]).await?;
        self.read_storefront(id).await
    }

    async fn read_storefront(&self, id: &SaleId) -> Result<Storefront> {
        let sql = "
            SELECT statement_timestamp(), s,
                   ARRAY(SELECT i FROM stockade.item_record i WHERE i.sale = s.id ORDER BY sku),
                   d.seed, d.drawn_at IS NOT NULL, d.drawn_at IS DISTINCT FROM d.created_at
            FROM stockade.sale_record s
            LEFT JOIN stockade.draws d ON d.sale = s.id AND s.admission = 'queue'
            WHERE s.id = $1";
        let row = self.read(sql, &[id]).await?.pop().ok_or_else(|| Problem::not_found("sale"))?;
        Ok(Storefront {
            now: row.try_get(0)?,
            sale: row.try_get(1)?,
            items: row.try_get(2)?,
            draw: draw(&row, 3)?,
        })
    }

    /// The queued sales that have not ended, by id. One that nobody has looked at has no draw yet.
    pub async fn waiting_rooms(&self) -> Result<Vec<(SaleId, Option<Draw>)>> {
        let sql = "
            SELECT id, d.seed, d.drawn_at IS NOT NULL, d.drawn_at IS DISTINCT FROM d.created_at
            FROM stockade.sales LEFT JOIN stockade.draws d ON d.sale = id
            WHERE admission = 'queue' AND (ends_at IS NULL OR ends_at > now())
            ORDER BY id LIMIT 1000";
        let rows = self.read(sql, &[]).await?;
        rows.iter().map(|row| Ok((row.try_get(0)?, draw(row, 1)?))).collect()
    }
}

fn draw(row: &tokio_postgres::Row, first: usize) -> Result<Option<Draw>> {
    let (is_made, had_entrants) = (row.try_get(first + 1)?, row.try_get(first + 2)?);
    Ok(row.try_get::<_, Option<_>>(first)?.map(|seed| Draw::new(seed, is_made, had_entrants)))
}

//! What waiting rooms and the public view need: sales with their items, draws and the signing key.

use crate::domain::{Problem, Sale, SaleId, SaleSnapshot, Time};
use crate::postgres::{Result, Store, column};

pub struct StoredDraw {
    pub seed: String,
    pub is_made: bool,
    /// It was seeded before it was made.
    pub had_entrants: bool,
}

impl Store {
    /// The key that signs passes, and the database's time.
    pub async fn signing_key(&self) -> Result<(Vec<u8>, Time)> {
        let sql = "SELECT (SELECT secret FROM stockade.signing_key), clock_timestamp()";
        let row = &self.read(sql, &[]).await?[0];
        Ok((row.try_get(0)?, row.try_get(1)?))
    }

    /// Those of `ids` that are public or have a waiting room.
    pub async fn public_or_queued(&self, ids: &[SaleId]) -> Result<Vec<SaleId>> {
        let sql = "SELECT id FROM stockade.sales
                   WHERE id = ANY ($1) AND (public OR admission = 'queue')";
        column(self.read(sql, &[&ids]).await?)
    }

    /// Gives the sale a draw with this seed if it has none, and marks its draw as made if asked to.
    pub async fn save_draw(&self, sale: &SaleId, seed: &[u8], is_made: bool) -> Result<()> {
        let sql = "
            INSERT INTO stockade.draws AS d (sale, seed, drawn_at)
            SELECT id, encode($2, 'hex'), CASE WHEN $3 THEN now() END
            FROM stockade.sales WHERE id = $1
            ON CONFLICT (sale) DO UPDATE SET drawn_at = coalesce(d.drawn_at, excluded.drawn_at)";
        self.write(sql, &[sale, &seed, &is_made]).await.map(drop)
    }

    /// With the sale's draw, if it has a waiting room and the draw has been seeded.
    pub async fn sale_snapshot(&self, id: &SaleId) -> Result<(SaleSnapshot, Option<StoredDraw>)> {
        let sql = "
            SELECT statement_timestamp(), s,
                   ARRAY(SELECT i FROM this_release.item_record i WHERE i.sale = s.id ORDER BY sku),
                   d.seed, d.drawn_at IS NOT NULL, d.drawn_at IS DISTINCT FROM d.created_at
            FROM this_release.sale_record s
            LEFT JOIN stockade.draws d ON d.sale = s.id AND s.admission = 'queue'
            WHERE s.id = $1";
        let row = self.read(sql, &[id]).await?.pop().ok_or_else(|| Problem::not_found("sale"))?;
        let (now, sale, items) = (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
        Ok((SaleSnapshot { now, sale, items }, draw(&row, 3)?))
    }

    /// The draw of one sale, or of every sale that has ever had a waiting room.
    pub async fn draws(&self, sale: Option<&SaleId>) -> Result<Vec<StoredDraw>> {
        let sql = "
            SELECT seed, drawn_at IS NOT NULL, drawn_at IS DISTINCT FROM created_at
            FROM stockade.draws WHERE $1::text IS NULL OR sale = $1";
        let rows = self.read(sql, &[&sale]).await?;
        rows.iter().filter_map(|row| draw(row, 0).transpose()).collect()
    }

    /// The sales that have a waiting room, by id. One that nobody has looked at has no draw yet.
    pub async fn queued_sales(&self) -> Result<Vec<(Sale, Option<StoredDraw>)>> {
        let sql = "
            SELECT s, d.seed, d.drawn_at IS NOT NULL, d.drawn_at IS DISTINCT FROM d.created_at
            FROM this_release.sale_record s LEFT JOIN stockade.draws d ON d.sale = s.id
            WHERE s.admission = 'queue' ORDER BY s.id";
        let rows = self.read(sql, &[]).await?;
        rows.iter().map(|row| Ok((row.try_get(0)?, draw(row, 1)?))).collect()
    }
}

fn draw(row: &tokio_postgres::Row, first: usize) -> Result<Option<StoredDraw>> {
    let (is_made, had_entrants) = (row.try_get(first + 1)?, row.try_get(first + 2)?);
    Ok(row.try_get::<_, Option<_>>(first)?.map(|seed| StoredDraw { seed, is_made, had_entrants }))
}

//! Totals over the whole shop.

use super::{Result, Store};

impl Store {
    pub async fn overview(&self) -> Result<Vec<i64>> {
        super::column(self.read("SELECT count(*) FROM stockade.items", &[]).await?)
    }
}

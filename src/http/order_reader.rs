//! Reads orders by id in batches, since every buyer with a hold polls one.

use std::{rc::Rc, sync::Arc};

use super::auth::buyer_token::BuyerToken;
use crate::{
    batcher::Batcher,
    domain::{Id, Ledger, Order, Problem},
    postgres::Store,
};

/// How many reads a worker may have under way.
const CALLS: usize = 2;
/// A batch is answered in one pass of the event loop, and an order waits for several such passes.
const MOST_IN_A_CALL: usize = 128;

/// One worker's. Each caller gets the ledger of its whole batch.
pub struct OrderReader(Batcher<Id, Rc<Ledger>>);

impl OrderReader {
    pub fn start(store: &Store) -> Self {
        let store = store.clone();
        Self(Batcher::start_with_most(CALLS, MOST_IN_A_CALL, async move |ids: Vec<Id>| {
            let callers = ids.len();
            let ledger = Rc::new(store.orders_by_id(ids).await?);
            Ok(vec![ledger; callers])
        }))
    }

    /// With a buyer token, only an order that the token may read and cancel.
    pub async fn read(&self, id: Id, token: Option<&BuyerToken>) -> Result<Arc<Order>, Problem> {
        let ledger = self.0.ask(id).await?;
        match token {
            Some(token) => token.order(id, &ledger),
            None => ledger.order(id).cloned(),
        }
    }
}

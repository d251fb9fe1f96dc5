//! Decides a batch of commands on facts that were read beforehand.
//!
//! A [`Ledger`] starts from [`Facts`], takes commands one by one, each seeing what the earlier ones
//! did, and ends as the [`Changes`] to store. A command that is refused leaves it as it was, except
//! that a payment which bought nothing is kept, and a hold found overdue may expire.

mod ahead;
mod buyer_token;
mod catalogue;
mod changes;
mod decide;
mod facts;
mod import;
mod lifecycle;
mod needs;
mod place;
mod refund;
mod restock;
mod state;
mod usage;

pub use ahead::*;
pub use catalogue::Spellings;
pub use changes::*;
pub use facts::*;
pub use import::*;
pub use needs::Needs;
pub use state::{Ledger, Supply};
pub use usage::Usage;

use state::Pile;

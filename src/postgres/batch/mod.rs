//! Deciding commands, and storing the result under their locks: the one way in which stock changes.

mod ahead;
mod commands;
mod commit;
mod edit;
mod locked;
mod locks;
mod retries;

pub use commands::{BatchPlan, Committed, READ_FACTS};
pub use locks::{Held, LockSubject};

//! Deciding commands under their locks, and storing the result.

mod record;
mod transaction;

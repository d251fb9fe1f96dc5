//! The reads and edits of each kind of record.

pub mod audit;
pub mod buyers;
mod caseless;
pub mod events;
pub mod import;
pub mod items;
pub mod orders;
pub mod overview;
pub mod payments;
pub mod sales;
pub mod waiting_rooms;
pub mod webhooks;

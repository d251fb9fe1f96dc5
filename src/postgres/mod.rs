//! PostgreSQL. No other module has SQL in it.

mod batch;
mod connection;
mod error;
mod health;
mod queries;
mod schema;
mod store;
mod wire;

pub use batch::{BatchPlan, Committed, Held, LockSubject};
pub use connection::{Database, DatabaseSettings};
pub use error::{Error, Result};
pub use queries::events::FeedHead;
pub use queries::items::HistoryCursor;
pub use queries::orders::OrderFilter;
pub use queries::overview;
pub use queries::waiting_rooms::StoredDraw;
pub use queries::webhooks::{Attempt, Delivery, FailedDelivery, WebhookLag};
pub use schema::Schema;
pub use store::Store;

use connection::{Client, Params};
use store::{PATIENT, PROMPT, Planning, column};

//! How the domain's types cross to PostgreSQL and back.

mod changes;
mod composite;
mod records;
mod values;

pub use changes::ChangesRow;

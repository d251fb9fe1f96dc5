//! The path of a command, from an HTTP worker to its commit and back.
//!
//! ```text
//! CommandSender ──> Registry ──> StockActor ──────────> OrderWriter ──> PostgreSQL
//! (one for each        │             └──> Checker ──┘       ^
//!  worker)             └──── confirm, cancel, restock ──────┘
//! ```
//!
//! The actors share one thread: they do less work per order than it costs to wake another. Work
//! reaches that thread, and leaves it, in groups.

mod batch;
mod checker;
mod engine;
mod gate;
mod group;
mod parking;
mod pending;
mod planner;
mod receipt;
mod registry;
mod respawn;
mod sender;
mod stock;
mod sweep;
#[cfg(test)]
mod tests;
mod writer;

pub use engine::Engine;
pub use sender::{CommandSender, Limits};

//! The rules of selling. Nothing here does I/O, reads a clock or draws a random number.

mod command;
mod event;
mod item;
mod ledger;
mod order;
mod policy;
mod problem;
mod sale;
mod sale_patch;
mod sale_snapshot;
mod status;
mod values;

pub use command::*;
pub use event::*;
pub use item::*;
pub use ledger::*;
pub use order::*;
pub use policy::*;
pub use problem::*;
pub use sale::*;
pub use sale_patch::*;
pub use sale_snapshot::*;
pub use status::*;
pub use values::*;

use serde::{Deserialize, Deserializer};
use values::{schema, strictly};

/// Tells a field that was sent, perhaps as `null`, from one that was left out.
fn sent<'de, T: Deserialize<'de>, D: Deserializer<'de>>(field: D) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}

/// Applies one field of a patch.
fn patch<T: Clone>(setting: &mut T, sent: &Option<T>) {
    if let Some(value) = sent {
        setting.clone_from(value);
    }
}

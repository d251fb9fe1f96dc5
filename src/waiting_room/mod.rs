//! Waiting rooms: the draw, the line in Redis, and the passes that let a buyer order.

mod client;
mod clock;
mod draw;
mod rooms;
mod sale_cache;
mod script;
mod signer;

pub use client::{RoomClient, ShownPass};
pub use draw::{Commitment, Draw};
pub use rooms::{WaitingRoom, WaitingRooms};
pub use sale_cache::CachedSale;
pub use script::{Census, QueueAction, QueueStatus, RoomSettings, Round, Visit, erase, keys};
pub use signer::Signer;

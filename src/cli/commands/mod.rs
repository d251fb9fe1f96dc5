//! One file or folder for each command.

pub mod audit;
pub mod completions;
pub mod dev;
pub mod export;
pub mod import;
pub mod item;
pub mod order;
pub mod rehearse;
pub mod sale;
pub mod serve;
pub mod webhook;

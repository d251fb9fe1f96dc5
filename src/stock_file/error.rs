//! The error for a whole file.

/// Why a file cannot be read at all, and what to do about it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(pub(super) String);

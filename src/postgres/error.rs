//! What can go wrong in the store, sorted by what to do about it.

use deadpool_postgres::{PoolError, TimeoutType};
use tokio_postgres::error::SqlState;

use crate::domain::{Code, Problem};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The rules said no.
    #[error(transparent)]
    Refused(#[from] Problem),
    #[error("another transaction got there first: {0}")]
    Conflict(String),
    #[error("another transaction kept a lock for too long")]
    Locked,
    #[error("every connection to the database is in use")]
    Busy,
    #[error("the connection to the database failed: {0}")]
    Disconnected(String),
    #[error("cannot reach the database: {0}")]
    Unreachable(String),
    #[error("a commit was sent but not confirmed: {0}")]
    Unconfirmed(String),
    #[error("the database is out of space: {0}")]
    OutOfSpace(String),
    #[error("a later release has changed the schema's rules, so this replica must be replaced")]
    Retired,
    /// Sending the same again would fail the same way.
    #[error("the database refused a statement: {0}")]
    Fault(String),
}

/// The driver's own message is only "db error". The server's detail is left out, because it can
/// quote buyers and keys.
pub(super) fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(server), _) => server.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        let message = describe(&error);
        let Some(state) = error.code() else {
            let cause = std::error::Error::source(&error);
            return match cause.is_none_or(|cause| cause.is::<std::io::Error>()) {
                true => Self::Disconnected(message),
                false => Self::Fault(message),
            };
        };
        match (state, &state.code()[..2]) {
            (&SqlState::LOCK_NOT_AVAILABLE, _) => Self::Locked,
            (&SqlState::DISK_FULL, _) => Self::OutOfSpace(message),
            (&SqlState::INVALID_SCHEMA_NAME, _) => Self::Retired,
            (&SqlState::UNIQUE_VIOLATION, _) | (_, "40") => Self::Conflict(message),
            // Connection, transaction state (read-only too), resources, shutdown and I/O.
            (_, "08" | "25" | "53" | "57" | "58") => Self::Disconnected(message),
            _ => Self::Fault(message),
        }
    }
}

impl From<PoolError> for Error {
    fn from(error: PoolError) -> Self {
        match error {
            PoolError::Timeout(TimeoutType::Wait) => Self::Busy,
            PoolError::Timeout(_) => Self::Unreachable("no host answered in time".into()),
            PoolError::Backend(error) => Self::Unreachable(describe(&error)),
            other => Self::Unreachable(other.to_string()),
        }
    }
}

impl From<tokio::time::error::Elapsed> for Error {
    fn from(_: tokio::time::error::Elapsed) -> Self {
        Self::Disconnected("it did not answer in time".into())
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(problem) => problem,
            Error::Busy | Error::Conflict(_) => Problem::overloaded(),
            Error::Unconfirmed(_) => Problem::outcome_unknown(),
            Error::OutOfSpace(_) => {
                Code::Unavailable.because("The database is out of space. This request did nothing.")
            }
            Error::Retired => Code::Unavailable.because(
                "This replica is too old for the database's schema. This request did nothing.",
            ),
            Error::Locked => Code::Unavailable.because(
                "Another transaction is keeping a lock that this needs. This request did nothing.",
            ),
            Error::Disconnected(_) | Error::Unreachable(_) => Code::Unavailable
                .because("The database is not answering. This request did nothing."),
            Error::Fault(_) => {
                log::error!("{error}");
                Code::Internal.because("This request did nothing. The server's log has the cause.")
            }
        }
    }
}

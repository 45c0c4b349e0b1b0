//! The one error type. Each error has a kind, a cause and a fix, and the same value feeds errno, the
//! `errors` view, the CLI and MCP.

use std::fmt::Display;
use std::io;

use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    NotFound,
    Exists,
    Invalid,
    /// An empty save, over a file that must not be emptied by accident.
    Blank,
    /// The current state does not allow it: for example, another agent holds the task, or it has unmet needs.
    Busy,
    Loop,
    NoneReady,
    /// The file is a view, or is in the archive.
    ReadOnly,
    Forbidden,
    NotEmpty,
    IsDirectory,
    NotDirectory,
    NameTooLong,
    TooLarge,
    NoSpace,
    /// Another process holds the store's write lock.
    Locked,
    StoreReadOnly,
    /// The store has an older format, and waits for `crumbfs upgrade`.
    Outdated,
    /// The store, or something else outside crumbfs, failed.
    Unavailable,
}

impl Kind {
    pub fn because(self, cause: impl Into<String>, fix: impl Into<String>) -> Error {
        Error { kind: self, cause: cause.into(), fix: fix.into() }
    }

    /// Whether the store failed, as opposed to a rule refusing the request.
    pub fn is_system_failure(self) -> bool {
        matches!(
            self,
            Self::NoSpace | Self::Locked | Self::StoreReadOnly | Self::Outdated | Self::Unavailable
        )
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{cause}; {fix}")]
pub struct Error {
    pub kind: Kind,
    pub cause: String,
    pub fix: String,
}

impl Error {
    /// Prefixes the cause with where the fault is, such as a field or a line.
    pub fn at(mut self, place: impl Display) -> Self {
        self.cause = format!("{place}: {}", self.cause);
        self
    }

    #[allow(dead_code, reason = "a build with every feature has no use for it")]
    pub fn missing_feature(feature: &str) -> Self {
        Kind::Unavailable.because(
            format!("this crumbfs was built without the {feature} feature"),
            "install it again without --no-default-features",
        )
    }

    /// A failed system call, with what it was for.
    pub fn io(doing: impl Display, error: &io::Error) -> Self {
        let (kind, fix) = match error.kind() {
            io::ErrorKind::NotFound => (Kind::NotFound, "check the path"),
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                (Kind::NoSpace, "free some disk space")
            }
            _ => (Kind::Unavailable, "check the path and its permissions"),
        };
        kind.because(format!("cannot {doing}: {error}"), fix)
    }
}

/// Turns "not found" into `None`.
pub fn optional<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind == Kind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

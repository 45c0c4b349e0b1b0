//! Where a store is.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};

use super::postgres::Server;
use crate::model::Result;

#[derive(Clone)]
pub enum Location {
    File(PathBuf),
    Server(Box<Server>),
}

impl Location {
    pub fn is_url(address: &str) -> bool {
        address.starts_with("postgres://") || address.starts_with("postgresql://")
    }

    /// A PostgreSQL URL. `variable` gives the `PG*` variables that fill its gaps.
    pub fn server(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        Server::parse(url, variable).map(Box::new).map(Self::Server)
    }

    /// The location as `--db` takes it. Unlike the displayed form, it may contain a password.
    pub fn address(&self) -> &OsStr {
        match self {
            Self::File(path) => path.as_os_str(),
            Self::Server(server) => server.url().as_ref(),
        }
    }

    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            Self::Server(_) => None,
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Server(server) => server.fmt(f),
        }
    }
}

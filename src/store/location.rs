//! Where a store is.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};

use super::postgres::Server;
use crate::model::{Kind, Result};

#[derive(Clone)]
pub enum Location {
    File(PathBuf),
    Server(Box<Server>),
}

impl Location {
    pub fn is_url(address: &str) -> bool {
        address.starts_with("postgres://") || address.starts_with("postgresql://")
    }

    /// Refuses what is meant for a database, and would otherwise make a file with its password in the name.
    pub fn check_file_name(address: &str) -> Result<()> {
        const KEYS: [&str; 9] =
            ["host", "hostaddr", "server", "port", "dbname", "user", "password", "sslmode", "service"];
        let is_scheme = |scheme: &str| !scheme.contains('/');
        let address = if address.starts_with(['/', '.']) { String::new() } else { address.to_lowercase() };
        let mut keys = address
            .split('=')
            .rev()
            .skip(1)
            .filter_map(|before| before.trim_end().rsplit([' ', ';', '\t', '\n']).next());
        let cause = match address.split_once("://") {
            Some((scheme, _)) if is_scheme(scheme) => {
                "the store's URL does not begin with postgres:// or postgresql://"
            }
            _ if keys.any(|key| KEYS.contains(&key)) => "the store is named by a connection string",
            _ => return Ok(()),
        };
        Err(Kind::Invalid.because(
            cause,
            "write a URL like postgres://user@host:5432/database, with no driver in it; a file's name can begin with ./",
        ))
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

//! Where a store is.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;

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
        static URL: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"(?i)^[^/]*://|^\W*(jdbc:|postgres(ql)?(:|//))|^[^/]*:[^/]*@").ok());
        static SETTINGS: LazyLock<Option<Regex>> = LazyLock::new(|| {
            Regex::new(
                r"(?i)(^|[\s;?&])(host(addr)?|server|port|dbname|user|password|pwd|sslmode|service)\s*=",
            )
            .ok()
        });
        let is_like = |form: &Option<Regex>| form.as_ref().is_some_and(|form| form.is_match(address));
        if address.starts_with(['/', '.'])
            || Path::new(address).is_absolute()
            || !is_like(&URL) && !is_like(&SETTINGS)
        {
            return Ok(());
        }
        let cause = match is_like(&URL) {
            true => "the store's URL does not begin with postgres:// or postgresql://",
            false => "the store is named by a connection string",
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

//! The store's format: making it, and refusing one from a newer release.

use super::driver::{Connection, params};
use crate::model::{Kind, Result};

pub const FORMAT: i64 = 1;
pub const TABLES: &str = include_str!("schema.sql");

/// Stamps freshly made tables with the format and a new origin.
pub fn stamp(connection: &dyn Connection) -> Result<()> {
    let insert = "INSERT INTO meta (name, value) VALUES ('format', ?1), ('origin', ?2)";
    connection.execute(insert, params![FORMAT.to_string(), format!("{:016x}", super::random()?)])
}

/// Asks nothing that a later format could lack.
pub fn check(connection: &dyn Connection) -> Result<()> {
    let select = "SELECT value FROM meta WHERE name = 'format'";
    check_format(connection.first(select, params![], |row| row.string(0))?.as_deref())
}

pub fn check_format(stamped: Option<&str>) -> Result<()> {
    match stamped.and_then(|format| format.parse().ok()) {
        Some(FORMAT) => Ok(()),
        Some(format) if format > FORMAT => Err(Kind::Unavailable.because(
            format!("the store has format {format}, and this crumbfs reads format {FORMAT}"),
            "upgrade crumbfs, then mount again",
        )),
        _ => Err(super::damaged("it has no format version")),
    }
}

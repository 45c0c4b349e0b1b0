//! The store's format. No query runs on any but the current one.

pub mod opening;
pub mod upgrade;

use super::driver::{Connection, damaged, params};
use crate::model::{Error, Kind, Result};

/// A release refuses a store with a higher format. Raise it for any change of the tables, and whenever the same log
/// would give other rows in the index.
pub const FORMAT: u32 = 4;
const FIRST_FORMAT: u32 = 1;

pub const TABLES: &str = include_str!("tables.sql");

/// Reads it in a transaction of its own, and asks for nothing that another format could lack.
pub(super) fn read_format(connection: &dyn Connection) -> Result<u32> {
    connection.begin_read()?;
    let stored =
        connection.first("SELECT value FROM meta WHERE name = 'format'", params![], |row| row.string(0))?;
    connection.end_read()?;
    parse_format(stored.as_deref())
}

/// Refuses a format that this release can neither use nor upgrade.
pub(super) fn parse_format(stored: Option<&str>) -> Result<u32> {
    let Some(Ok(format)) = stored.map(str::parse) else {
        return Err(damaged("it has no format version"));
    };
    match format {
        FIRST_FORMAT..=FORMAT => Ok(format),
        ..FIRST_FORMAT => Err(Kind::Unavailable.because(
            format!(
                "the store's format is older than format {FIRST_FORMAT}, the oldest that can be upgraded"
            ),
            "export it with the crumbfs that made it, then import that file into a new store",
        )),
        _ => Err(Kind::Unavailable.because(
            format!("the store has format {format}, and this crumbfs reads up to format {FORMAT}"),
            "upgrade crumbfs, then mount again",
        )),
    }
}

pub(super) fn check_is_upgraded(format: u32) -> Result<()> {
    if format == FORMAT { Ok(()) } else { Err(not_upgraded(format)) }
}

fn not_upgraded(format: u32) -> Error {
    Kind::Outdated.because(
        format!("the store has format {format}, and this crumbfs needs format {FORMAT}"),
        "back it up with pg_dump, and run `crumbfs upgrade`. Every machine that uses the store then needs this release",
    )
}

/// The names of a store's tables and indexes.
#[cfg(feature = "postgres")]
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    let definitions = TABLES.lines().filter_map(|line| line.strip_prefix("CREATE "));
    definitions
        .filter_map(|rest| rest.split(' ').find(|word| word.starts_with(char::is_lowercase)))
        .chain(["search_grams"])
}

/// Fills freshly made tables with the current format and a new origin.
pub(super) fn initialize(connection: &dyn Connection) -> Result<()> {
    connection.create_gram_index()?;
    let insert = "INSERT INTO meta (name, value) VALUES ('format', ?1), ('origin', ?2)";
    let origin = format!("{:016x}", super::random()?);
    connection.execute(insert, params![FORMAT.to_string(), origin])
}

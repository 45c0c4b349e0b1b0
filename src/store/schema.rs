//! The store's format: making it, and refusing one from a newer release.

use super::driver::{Connection, params};
use crate::model::{Kind, Result};

pub const FORMAT: i64 = 1;
pub const TABLES: &str = include_str!("schema.sql");

/// Stamps freshly made tables with the format and a new origin.
pub fn stamp(connection: &dyn Connection) -> Result<()> {
    let insert = "INSERT INTO meta (name, value) VALUES ('format', ?1), ('origin', ?2)";
    connection.execute(insert, params![FORMAT.to_string(), format!("{:016x}", super::random()?)]).map(drop)
}

/// The store's origin. This runs in every write, because an old mount outlives an upgraded CLI.
pub fn check(connection: &dyn Connection) -> Result<String> {
    let select = "SELECT f.value, o.value FROM meta f, meta o WHERE f.name = 'format' AND o.name = 'origin'";
    match connection
        .first(select, params![], |row| Ok((row.text(0)?.parse::<i64>(), row.text(1)?.to_owned())))?
    {
        Some((Ok(FORMAT), origin)) => Ok(origin),
        Some((Ok(format), _)) if format > FORMAT => Err(Kind::Unavailable.because(
            format!("the store has format {format}, and this crumbfs reads format {FORMAT}"),
            "upgrade crumbfs, then mount again",
        )),
        _ => Err(super::damaged("it has no format version")),
    }
}

//! The versions of a store's tables and of its index, and the steps from each format to the next.

pub mod upgrade;

use super::driver::{Connection, damaged, params};
use crate::model::{Kind, Result};

/// A release refuses a store with a higher format. Raise it only for a change that an older release would
/// misread or corrupt, by adding to [`UPGRADES`].
pub const FORMAT: u32 = FIRST_FORMAT + UPGRADES.len() as u32;
const FIRST_FORMAT: u32 = 1;

/// A store with a lower version has its index rebuilt from the log. Raise it whenever the same log would
/// give other rows. If an older release would then write wrong rows, raise the format too.
pub const INDEX_VERSION: u32 = 3;

pub const TABLES: &str =
    concat!(include_str!("schema.sql"), include_str!("sessions.sql"), include_str!("queue.sql"));
pub const SESSION_TABLES: &str = include_str!("sessions.sql");

/// The statements that take a store from each format to the next. They are written as `schema.sql` is.
pub const UPGRADES: &[&[&str]] = &[
    // Format 2 has a versioned index, warnings among its problems, and leases that allow for sleep.
    &[
        "INSERT INTO meta (name, value) VALUES ('index', '1') ON CONFLICT (name) DO UPDATE SET value = '1'",
        "ALTER TABLE leases ADD COLUMN uptime TEXT",
        SESSION_TABLES,
    ],
    // Format 3 keeps where each outstanding task stands.
    &[include_str!("queue.sql")],
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Versions {
    pub format: u32,
    pub index: u32,
}

impl Versions {
    /// Reads them in a transaction of its own, and asks for nothing that a later format could lack.
    pub(super) fn read_alone(connection: &dyn Connection) -> Result<Self> {
        connection.begin_read()?;
        let select = "SELECT (SELECT value FROM meta WHERE name = 'format'), (SELECT value FROM meta WHERE name = 'index')";
        let versions =
            connection.first(select, params![], |row| Self::parse(row.maybe_text(0)?, row.maybe_text(1)?))?;
        connection.end_read()?;
        versions.map_or_else(|| Self::parse(None, None), Ok)
    }

    /// Refuses a format that this release cannot use.
    pub(super) fn parse(format: Option<&str>, index: Option<&str>) -> Result<Self> {
        let number = |text: Option<&str>| text?.parse::<u32>().ok();
        match number(format).ok_or_else(|| damaged("it has no format version"))? {
            ..FIRST_FORMAT => Err(Kind::Unavailable.because(
                format!(
                    "the store's format is older than format {FIRST_FORMAT}, the oldest that can be upgraded"
                ),
                "export it with the crumbfs that made it, then import that file into a new store",
            )),
            FIRST_FORMAT => Ok(Self { format: FIRST_FORMAT, index: 1 }),
            format @ ..=FORMAT => Ok(Self { format, index: number(index).unwrap_or(0) }),
            format => Err(Kind::Unavailable.because(
                format!("the store has format {format}, and this crumbfs reads up to format {FORMAT}"),
                "upgrade crumbfs, then mount again",
            )),
        }
    }

    pub fn has_queue(self) -> bool {
        self.format >= 3
    }

    pub fn is_current(self) -> bool {
        self.format == FORMAT && self.index >= INDEX_VERSION
    }

    pub(super) fn missing_upgrades(self) -> impl Iterator<Item = &'static str> {
        UPGRADES.iter().skip((self.format - FIRST_FORMAT) as usize).flat_map(|step| step.iter().copied())
    }
}

/// The names of a store's tables and indexes.
#[cfg(feature = "postgres")]
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    let definitions = TABLES.lines().filter_map(|line| line.strip_prefix("CREATE "));
    definitions.filter_map(|rest| rest.split(' ').find(|word| word.starts_with(char::is_lowercase)))
}

/// Fills freshly made tables with the current versions and a new origin.
pub(super) fn initialize(connection: &dyn Connection) -> Result<()> {
    let insert = "INSERT INTO meta (name, value) VALUES ('format', ?1), ('index', ?2), ('origin', ?3)";
    let origin = format!("{:016x}", super::random()?);
    connection.execute(insert, params![FORMAT.to_string(), INDEX_VERSION.to_string(), origin])
}

//! The user's name and folders.

use std::env;
use std::path::PathBuf;

use jiff::tz::TimeZone;

pub use crate::platform::system::{POSTGRES_HOST, STATE_IN_HOME};

/// The variables that may hold the user's name.
pub const NAME_VARIABLES: [&str; 2] = ["USER", "LOGNAME"];
/// The variable that names the folder of PostgreSQL's files, and in that the password file and the certificates' folder.
pub const POSTGRES_FILES: [&str; 3] = ["HOME", ".pgpass", ".postgresql"];

/// For a user whose environment gives none.
pub fn name() -> String {
    match rustix::process::geteuid().as_raw() {
        0 => "root".to_owned(),
        uid => format!("uid{uid}"),
    }
}

/// Reads the zone's own file where it can. jiff lists the whole database first, which takes a quarter of a
/// command's time.
pub fn time_zone() -> TimeZone {
    let folder = env::var_os("TZDIR").map_or_else(|| "/usr/share/zoneinfo".into(), PathBuf::from);
    let file = env::var_os("TZ").map_or_else(|| "/etc/localtime".into(), |name| folder.join(name));
    let rules = file.is_file().then(|| std::fs::read(file).ok()).flatten();
    rules.and_then(|rules| TimeZone::tzif("local", &rules).ok()).unwrap_or_else(TimeZone::system)
}

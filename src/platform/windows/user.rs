//! The user's name and folders.

use jiff::tz::TimeZone;

/// The variables that may hold the user's name.
pub const NAME_VARIABLES: [&str; 2] = ["USER", "USERNAME"];
/// Where programs keep what must outlive them.
pub const STATE_IN_HOME: &str = r"AppData\Local";
pub const POSTGRES_HOST: &str = "localhost";
/// The variable that names the folder of PostgreSQL's files, and in that the password file and the certificates' folder.
pub const POSTGRES_FILES: [&str; 3] = ["APPDATA", r"postgresql\pgpass.conf", "postgresql"];

/// For a user whose environment gives none.
pub fn name() -> String {
    winsafe::GetUserName().unwrap_or_else(|_| "user".to_owned())
}

pub fn time_zone() -> TimeZone {
    TimeZone::system()
}

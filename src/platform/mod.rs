//! What crumbfs needs of the operating system, apart from FUSE.

mod machine;
pub mod processes;
mod timeout;
mod whole_file;

pub use self::machine::{Machine, ThisMachine, uptime};
pub use self::timeout::within;
pub use self::whole_file::{Existing, write_whole};

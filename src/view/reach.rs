//! How a reader reaches the tree. Advice must not name a file where there is no mount.

use std::fmt;

use crate::model::task::name::MOUNT_POINT;
use crate::model::text;
use crate::store::Reader;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reach {
    #[default]
    Files,
    Commands,
}

impl Reach {
    /// It may ask the mount, so call it only when there is something to say.
    pub fn of(reader: &Reader) -> Self {
        if reader.is_mounted() { Self::Files } else { Self::Commands }
    }

    /// Where to read a path of the tree.
    pub fn source(self, path: &str) -> String {
        match self {
            Self::Files => path.to_owned(),
            Self::Commands => format!("`crumbfs cat {}`", text::shell_word(path)),
        }
    }

    /// The same for a reader who has not just been told where the tree is.
    pub fn full_source(self, path: &str) -> String {
        if self == Self::Files { format!("{MOUNT_POINT}/{path}") } else { self.source(path) }
    }

    /// `with_files`, or else the advice to run this command.
    pub fn advise(self, with_files: impl Into<String>, command: impl fmt::Display) -> String {
        match self {
            Self::Files => with_files.into(),
            Self::Commands => format!("run `crumbfs {command}`"),
        }
    }
}

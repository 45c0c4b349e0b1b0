//! Claude Code's auto-memory: where its folder is, and the setting that moves it.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::hosts::setup::edits::FileEdit;
use crate::hosts::setup::json::{self, JsonEdit};

pub const LOCAL_SETTINGS: &str = ".claude/settings.local.json";
const SETTING: &str = "autoMemoryDirectory";
/// A longer folder name is cut to this, and gets a hash.
const NAME_LENGTH: usize = 200;

/// The user's folders.
pub struct UserFolders {
    pub home: PathBuf,
    /// Usually `~/.claude`.
    pub settings: PathBuf,
}

pub(super) fn setting(mount_point: &Path) -> FileEdit {
    FileEdit::Json(vec![JsonEdit::Key {
        path: vec![SETTING],
        value: json!(mount_point.join("memory").to_string_lossy()),
    }])
}

/// The folder that the project's or the user's settings name, if any.
pub fn chosen_folder(top: &Path, user: &UserFolders) -> Option<PathBuf> {
    let chosen =
        |file: &PathBuf| Some(user.home.join(json::read(file)[SETTING].as_str()?.trim_start_matches("~/")));
    [top.join(LOCAL_SETTINGS), user.settings.join("settings.json")].iter().find_map(chosen)
}

/// The folder that Claude Code names after the main work tree. It works on UTF-16, as JavaScript does.
pub fn default_folder(main_tree: &Path, user: &UserFolders) -> PathBuf {
    let units: Vec<u16> = main_tree.to_string_lossy().encode_utf16().collect();
    let plain =
        |unit: &u16| u8::try_from(*unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    let mut name: String = units.iter().take(NAME_LENGTH).map(plain).collect();
    if units.len() > NAME_LENGTH {
        let hash =
            units.iter().fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(i32::from(*unit)));
        name = format!("{name}-{}", base_36(hash.unsigned_abs()));
    }
    user.settings.join("projects").join(name).join("memory")
}

fn base_36(number: u32) -> String {
    let rests = std::iter::successors(Some(number), |rest| (*rest >= 36).then_some(rest / 36));
    let digits: Vec<char> = rests.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
    digits.into_iter().rev().collect()
}

//! Keeping crumbfs's own files out of git, and telling whether git has one anyway.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::inspection::Inspection;
use super::repository::Repository;
use crate::model::task::name::MOUNT_POINT;
use crate::model::{Error, Result, text};
use crate::platform::paths::{resolve, with_slashes};

const EXCLUDE: &str = "info/exclude";

/// The line of an ignore file in `top` that matches this path. `None` if the path is not below `top`.
pub fn pattern_for(top: &Path, path: &Path) -> Option<String> {
    let inside = with_slashes(path.strip_prefix(top).ok()?);
    let escape = |c: char| if r"\*?[ ".contains(c) { format!("\\{c}") } else { c.to_string() };
    Some(format!("/{}", String::from_iter(inside.chars().map(escape))))
}

impl Repository {
    /// Keeps a path in the work tree out of `git status`, without touching a tracked file.
    pub fn exclude(&self, path: &Path) -> Result<()> {
        let Some(pattern) = pattern_for(&self.top, path) else { return Ok(()) };
        add_pattern(&self.exclude_file(), &pattern)
    }

    /// Takes out the line that [`exclude`](Self::exclude) added.
    pub fn stop_excluding(&self, path: &Path) -> Result<()> {
        let Some(pattern) = pattern_for(&self.top, path) else { return Ok(()) };
        let file = self.exclude_file();
        let known = fs::read(&file).unwrap_or_default();
        let lines = known.split_inclusive(|byte| *byte == b'\n');
        let kept = Vec::from_iter(lines.filter(|line| line.trim_ascii_end() != pattern.as_bytes())).concat();
        if kept == known {
            return Ok(());
        }
        fs::write(&file, kept).map_err(|error| Error::io(format_args!("write {}", file.display()), &error))
    }

    /// Whether git could commit a file at this path.
    pub fn is_in_work_tree(&self, path: &Path) -> bool {
        path.starts_with(&self.top) && !path.starts_with(&self.common)
    }

    /// Whether git's index has this file.
    pub fn tracks(&self, file: &Path) -> bool {
        let Some(inside) = file.strip_prefix(&self.top).ok().filter(|_| self.is_in_work_tree(file)) else {
            return false;
        };
        let pathspec = format!(":(literal){}", with_slashes(inside));
        let git = Inspection::lasting(Duration::from_secs(5));
        git.ask(&self.top, &["ls-files", "--", &pathspec]).is_ok_and(|listed| !listed.is_empty())
    }

    /// Whether one of these words, taken as a path or a pattern in `folder`, is a file that git ignores. It is `true`
    /// too if git does not say.
    pub fn may_ignore_any(&self, folder: &Path, words: &[String]) -> bool {
        let mut pathspecs = Vec::new();
        for word in words.iter().filter(|word| !word.contains(MOUNT_POINT)) {
            let path = folder.join(word);
            let magic = if word.contains(['*', '?']) { "glob" } else { "literal" };
            if (magic == "glob" || path.is_file())
                && let Ok(inside) = resolve(&path).strip_prefix(&self.top)
            {
                pathspecs.push(format!(":({magic}){}", with_slashes(inside)));
            }
        }
        if pathspecs.is_empty() {
            return false;
        }
        let mut arguments = vec!["ls-files", "--others", "--ignored", "--exclude-standard", "--"];
        arguments.extend(pathspecs.iter().map(String::as_str));
        let listed = Inspection::lasting(Duration::from_millis(500)).ask(&self.top, &arguments);
        !listed.is_ok_and(|listed| listed.is_empty())
    }

    pub fn exclude_file(&self) -> PathBuf {
        self.common.join(EXCLUDE)
    }
}

/// Adds a line to an ignore file, unless it is there.
pub fn add_pattern(file: &Path, line: &str) -> Result<()> {
    let known = text::decode(&fs::read(file).unwrap_or_default()).into_owned();
    if text::lines(&known).any(|there| there == line) {
        return Ok(());
    }
    let newline = text::newline_of(&known);
    let gap = if known.is_empty() || known.ends_with('\n') { "" } else { newline };
    let append = || {
        // A download or a clone could have pointed it anywhere.
        if !file.ends_with(EXCLUDE) && file.is_symlink() {
            return Err(io::Error::other("it is a symbolic link"));
        }
        fs::create_dir_all(file.parent().unwrap_or(file))?;
        let mut opened = fs::File::options().append(true).create(true).open(file)?;
        opened.write_all(format!("{gap}{line}{newline}").as_bytes())
    };
    append().map_err(|error| Error::io(format_args!("write {}", file.display()), &error))
}

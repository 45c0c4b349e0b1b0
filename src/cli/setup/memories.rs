//! Bringing Claude Code's auto-memory into the store.

use std::fs;

use crate::cli::output::Output;
use crate::cli::project::Project;
use crate::cli::project::folders::claude_folders;
use crate::commands::memory::AdoptMemories;
use crate::hosts::auto_memory;
use crate::model::{Result, text};

/// Copies the files of the folder that Claude Code uses now. They stay there too.
pub fn bring(project: &Project, dry_run: bool, output: &Output) -> Result<()> {
    let user = claude_folders();
    // All work trees share the main one's folder.
    let folder = auto_memory::chosen_folder(&project.top, &user)
        .unwrap_or_else(|| auto_memory::default_folder(project.main_tree(), &user));
    if folder.starts_with(&project.mount_point) {
        return Ok(());
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
        match (entry.file_name().into_string(), fs::read(entry.path())) {
            (Ok(name), Ok(bytes)) => files.push((name, bytes)),
            _ => output
                .note(format_args!("{} is not a readable file, so it is not copied", entry.path().display())),
        }
    }
    if files.is_empty() {
        output.note(format_args!("Found no memories to bring in {}", folder.display()));
        return Ok(());
    }
    output.note(format_args!("Bringing {} from {}", text::count(files.len(), "file"), folder.display()));
    if dry_run {
        return Ok(());
    }
    project.create_store()?;
    project.open(output)?.run(AdoptMemories { files })
}

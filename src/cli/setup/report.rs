//! What `setup` with no host has changed, and what the user should do next.

use std::fmt;

use serde::Serialize;

use crate::hosts::setup::FileOutcome;
use crate::model::{Error, text};

#[derive(Serialize)]
pub struct SetupReport {
    pub store: ReportedPlace,
    pub mount_point: ReportedPlace,
    pub ignore_files: Vec<FileOutcome>,
    pub hosts: Vec<HostFiles>,
    pub sources: Vec<Offer>,
    /// What an import or a pull said.
    #[serde(skip)]
    pub brought: Vec<String>,
    pub next: Vec<String>,
}

#[derive(Serialize)]
pub struct ReportedPlace {
    pub path: String,
    pub action: &'static str,
}

#[derive(Serialize)]
pub struct HostFiles {
    pub host: &'static str,
    /// The file, folder or program that shows it to be in use. A removal has none.
    pub found: Option<String>,
    pub files: Vec<FileOutcome>,
}

/// A tracker or a plan in the project.
#[derive(Serialize)]
pub struct Offer {
    pub path: String,
    pub new_tasks: usize,
    pub imported: bool,
    pub error: Option<Error>,
}

impl SetupReport {
    pub fn files(&self) -> impl Iterator<Item = &FileOutcome> {
        self.ignore_files.iter().chain(self.hosts.iter().flat_map(|host| &host.files))
    }
}

impl fmt::Display for SetupReport {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (what, ReportedPlace { path, action }) in
            [("the store", &self.store), ("the mount point", &self.mount_point)]
        {
            writeln!(f, "{action:<10}{path} ({what})")?;
        }
        self.ignore_files.iter().try_for_each(|outcome| writeln!(f, "{outcome}"))?;
        for HostFiles { host, found, files } in &self.hosts {
            writeln!(
                f,
                "\n{host}{}:",
                found.as_ref().map_or(String::new(), |found| format!(", found by {found}"))
            )?;
            files.iter().try_for_each(|outcome| writeln!(f, "{outcome}"))?;
        }
        self.brought.iter().try_for_each(|said| write!(f, "\n{}", text::ended(said)))?;
        writeln!(f, "\nNext:")?;
        self.next.iter().try_for_each(|step| writeln!(f, "- {}", step.replace('\n', " ")))
    }
}

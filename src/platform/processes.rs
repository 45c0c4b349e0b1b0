//! Which processes are above one, and what that says of who is asking.

use super::system::processes::{ABOVE_EVERYTHING, lineage, shares_namespaces};
use crate::model::session::machine::Process;
use crate::model::session::{Clues, ID_VARIABLES};

const MAX_ANCESTORS: usize = 64;

/// The process and those above it, nearest first, as far as the nearest of `hosts`.
pub(super) fn ancestors(pid: u32, hosts: &[&Process]) -> Vec<Process> {
    let mut found = Vec::new();
    let is_related = |process: &Process| !ABOVE_EVERYTHING.contains(&process.command.as_str());
    for process in lineage(pid).take_while(is_related).take(MAX_ANCESTORS) {
        let is_host = hosts.contains(&&process);
        found.push(process);
        if is_host {
            break;
        }
    }
    found
}

pub fn this_one() -> Option<Process> {
    lineage(std::process::id()).next()
}

/// Nearest first.
pub fn above_this_one() -> Vec<Process> {
    above(std::process::id())
}

/// The same for another process. `None` unless it is known to see the same processes and files as this one.
pub fn above_neighbour(pid: u32) -> Option<Vec<Process>> {
    if shares_namespaces(pid) { Some(above(pid)) } else { None }
}

fn above(pid: u32) -> Vec<Process> {
    ancestors(pid, &[]).into_iter().skip(1).collect()
}

/// The clues of a request that this process makes or serves.
#[derive(Default)]
pub struct OwnClues {
    /// A session's id that came with the request. It counts in place of those in the environment.
    pub given_id: Option<String>,
}

impl Clues for OwnClues {
    fn ancestors(&self, hosts: &[&Process]) -> Vec<Process> {
        ancestors(std::process::id(), hosts)
    }

    fn ids(&self) -> Vec<String> {
        match &self.given_id {
            Some(id) => vec![id.clone()],
            None => ID_VARIABLES.iter().filter_map(|name| std::env::var(name).ok()).collect(),
        }
    }
}

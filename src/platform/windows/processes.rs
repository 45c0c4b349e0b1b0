//! Processes' ancestry and liveness.
//!
//! A process keeps its parent's id after that parent has ended, and ids are soon given out again. So a parent counts
//! only if it is older than its child.

use std::collections::HashMap;

use winsafe::{HPROCESS, HPROCESSLIST, SysResult, co};

use crate::model::session::machine::Process;

/// These are above unrelated programs, so none can be an agent's host.
pub const ABOVE_EVERYTHING: &[&str] = &[
    "explorer.exe",
    "services.exe",
    "svchost.exe",
    "wininit.exe",
    "windowsterminal.exe",
    "sshd.exe",
    "sshd-session.exe",
];

/// Each process's parent and program, by its id.
fn table() -> HashMap<u32, (u32, String)> {
    let Ok(mut list) = HPROCESSLIST::CreateToolhelp32Snapshot(co::TH32CS::SNAPPROCESS, None) else {
        return HashMap::new();
    };
    let entries = list.iter_processes().map_while(Result::ok);
    entries.map(|entry| (entry.th32ProcessID, (entry.th32ParentProcessID, entry.szExeFile()))).collect()
}

fn started(pid: u32) -> Option<u64> {
    let process = HPROCESS::OpenProcess(co::PROCESS::QUERY_LIMITED_INFORMATION, false, pid).ok()?;
    Some(process.GetProcessTimes().ok()?.0.into())
}

/// The process and those above it, nearest first.
pub fn lineage(pid: u32) -> impl Iterator<Item = Process> {
    let (mut table, mut next, mut child_started) = (table(), pid, u64::MAX);
    std::iter::from_fn(move || {
        let (pid, (parent, program)) = table.remove_entry(&next)?;
        child_started = started(pid).filter(|started| *started <= child_started)?;
        next = parent;
        Some(Process { pid, started: child_started, command: program.to_lowercase() })
    })
}

pub fn has_died(known: &Process) -> bool {
    let ask = || -> SysResult<bool> {
        let rights = co::PROCESS::QUERY_LIMITED_INFORMATION | co::PROCESS::SYNCHRONIZE;
        let process = HPROCESS::OpenProcess(rights, false, known.pid)?;
        // One that has ended is still there for as long as another has it open.
        let has_ended = process.WaitForSingleObject(Some(0))? == co::WAIT::OBJECT_0;
        Ok(has_ended || u64::from(process.GetProcessTimes()?.0) != known.started)
    };
    // This error means that no process has the id. A sandbox's refusal is no proof.
    ask().unwrap_or_else(|error| error == co::ERROR::INVALID_PARAMETER)
}

/// The processes that `pid` started, directly or not.
pub fn descendants(pid: u32) -> Vec<u32> {
    let (mut table, mut found, mut parents) = (table(), Vec::new(), vec![pid]);
    while let Some(parent) = parents.pop() {
        let Some(since) = started(parent) else { continue };
        let is_child =
            |child: &u32, entry: &mut (u32, String)| entry.0 == parent && started(*child) >= Some(since);
        for (child, _) in table.extract_if(is_child) {
            found.push(child);
            parents.push(child);
        }
    }
    found
}

pub fn kill(pid: u32) {
    let _ =
        HPROCESS::OpenProcess(co::PROCESS::TERMINATE, false, pid).map(|process| process.TerminateProcess(1));
}

/// No mount here can tell which process a request comes from.
pub fn shares_namespaces(_pid: u32) -> bool {
    false
}

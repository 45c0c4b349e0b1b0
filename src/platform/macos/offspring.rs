//! Keeping track of what a process has started. An orphan goes to launchd here, so only its group still leads to it.

use std::process::Command;

use super::processes::information;

pub fn bind_to_this_process(_: &mut Command) {}

pub fn reap_orphans(_own_child: u32) {}

/// Those that are alive.
pub fn descendants(top: u32) -> Vec<u32> {
    let mut found = Vec::new();
    let mut parents = vec![top];
    while let Some(parent) = parents.pop() {
        for child in children(parent) {
            if information(child).is_some_and(|child| child.pbi_status != libc::SZOMB) {
                found.push(child);
                parents.push(child);
            }
        }
    }
    found
}

fn children(parent: u32) -> Vec<u32> {
    let mut pids = [0_u32; 4096];
    // SAFETY: the buffer has that size.
    unsafe {
        libc::proc_listchildpids(parent.cast_signed(), pids.as_mut_ptr().cast(), size_of_val(&pids) as i32)
    };
    pids.into_iter().take_while(|pid| *pid != 0).collect()
}

pub fn marked_with(_variable: &str, _value: &str) -> Vec<u32> {
    Vec::new()
}

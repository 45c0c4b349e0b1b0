//! A program with all that it starts, so that none of it is left behind. A process runs one such tree at a time.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::process::{Child, Command};
use std::ptr;

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
};

use super::{processes, programs};

pub struct ProcessTree {
    pub child: Child,
    /// Closing it ends every process in it, and it is closed even if this process is killed.
    _job: Option<OwnedHandle>,
}

impl ProcessTree {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let child = programs::in_own_group(command).spawn()?;
        Ok(Self { _job: job_with(&child), child })
    }

    /// `None` while the program itself runs.
    pub fn exit_code(&mut self) -> io::Result<Option<u8>> {
        Ok(self.child.try_wait()?.map(programs::exit_code))
    }
}

fn job_with(child: &Child) -> Option<OwnedHandle> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    let size = size_of_val(&limits) as u32;
    // SAFETY: the handle is new and has no other owner, and `limits` has that size.
    unsafe {
        let job = CreateJobObjectW(ptr::null(), ptr::null());
        if job.is_null() {
            return None;
        }
        SetInformationJobObject(job, JobObjectExtendedLimitInformation, (&raw const limits).cast(), size);
        AssignProcessToJobObject(job, child.as_raw_handle());
        Some(OwnedHandle::from_raw_handle(job))
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        // It may have started another before it was in the job.
        programs::kill_group(self.child.id());
        let _ = self.child.wait();
    }
}

/// Ends all that this process has started.
pub fn end_descendants() {
    processes::descendants(std::process::id()).into_iter().for_each(processes::kill);
}

/// The job has ended them.
pub fn end_marked(_variable: &str, _value: &str) {}

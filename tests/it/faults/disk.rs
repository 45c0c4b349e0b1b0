//! An ext4 image of the test's own, for the store to live on.

use std::path::PathBuf;

use crate::harness::Project;
use crate::life::as_root;

pub struct Disk {
    pub project: Project,
    pub path: PathBuf,
}

impl Disk {
    /// The project's store is made, and safely on the disk, but not mounted.
    pub fn new(megabytes: u64) -> Self {
        let mut project = Project::empty();
        let path = project.top.join("disk");
        project.db = Some(path.join("store.db").display().to_string());
        let disk = Self { project, path };
        let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        disk.root(&format!("mkdir disk; truncate -s {megabytes}M image; mkfs.ext4 -q -m 0 -E root_owner={user}:{group} image; mount -o loop image disk"));
        disk.project.cli("crumbfs init; sync -f disk");
        disk
    }

    #[track_caller]
    fn root(&self, script: &str) -> String {
        let script = format!("PATH=$PATH:/usr/sbin:/sbin; {script}");
        let output = as_root(&self.project).args(["bash", "-ec", &script]).output().unwrap();
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Stops the disk at once, losing whatever had not reached it. Returns the size that `measured_file` had
    /// just before.
    pub fn cut_power(&self, measured_file: &str) -> usize {
        // EXT4_IOC_SHUTDOWN with NOLOGFLUSH. It must never reach any filesystem but the image.
        let cut = format!(
            "python3 -S -c \"import fcntl, os, struct
disk = os.open('disk', os.O_RDONLY)
if os.fstat(disk).st_dev == os.stat('.').st_dev: raise SystemExit('the image is not mounted')
size = os.stat('{measured_file}').st_size
fcntl.ioctl(disk, 0x8004587d, struct.pack('I', 2))
print(size)\""
        );
        self.root(&cut).trim().parse().unwrap()
    }

    /// Mounts the image afresh, which replays its journal.
    pub fn reboot(&self) {
        // Another test's mount namespace may hold a copy of the mount, and with it the stopped filesystem.
        // The loop device goes only with the last copy.
        self.root(
            "umount --lazy disk
            for _ in {1..2400}; do
                test -n \"$(losetup -j image)\" || exec mount -o loop image disk
                sleep 0.05
            done
            exit 1",
        );
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        self.project.kill();
        let _ = as_root(&self.project).args(["umount", "--lazy"]).arg(&self.path).output();
    }
}

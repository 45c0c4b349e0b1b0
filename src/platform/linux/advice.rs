//! Why the system refused a mount, and the fix.

use std::fs;
use std::path::Path;

use crate::model::{Error, Kind};

const APPARMOR_PROFILE: &str = "/etc/apparmor.d/fusermount3";

/// `message` is the kernel's or fusermount's.
pub fn explain_refusal(path: &Path, message: &str) -> Error {
    Circumstances::here().explain(path, message)
}

/// What is known of this process and this machine.
#[derive(Clone, Copy, Default)]
struct Circumstances {
    is_root: bool,
    has_no_new_privs: bool,
    has_apparmor_profile: bool,
}

impl Circumstances {
    fn here() -> Self {
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        Self {
            is_root: rustix::process::geteuid().is_root(),
            has_no_new_privs: status.lines().any(|line| line.split_whitespace().eq(["NoNewPrivs:", "1"])),
            has_apparmor_profile: Path::new(APPARMOR_PROFILE).exists(),
        }
    }

    fn explain(self, path: &Path, message: &str) -> Error {
        let (says, path) = (|words: &str| message.contains(words), path.display());
        let fix = if says("user_allow_other") {
            "for --allow-other, add user_allow_other to /etc/fuse.conf".to_owned()
        } else if says("mounting over filesystem type") {
            "fusermount3 does not mount on this kind of filesystem, such as WSL's /mnt/c. Move the project to a Linux \
             filesystem, such as your home folder".to_owned()
        } else if says("too many FUSE") {
            "unmount some, or raise mount_max in /etc/fuse.conf".to_owned()
        } else if says("no write access") || says("not owned by user") {
            format!("make yourself the owner of {path}, with write access")
        } else if self.has_no_new_privs && !self.is_root {
            "this process has no_new_privs set, as in a sandbox or under systemd's NoNewPrivileges, so fusermount3 \
             cannot become root. Run `crumbfs mount` from a shell without it".to_owned()
        } else if self.has_apparmor_profile && says("mount failed: Permission denied") {
            format!(
                "AppArmor lets fusermount3 mount only in a few places, such as your home folder. Move the project there, \
                 or add `mount fstype=@{{fuse_types}} -> \"{path}/\",` and `umount \"{path}/\",` to \
                 /etc/apparmor.d/local/fusermount3 and run `sudo apparmor_parser -r {APPARMOR_PROFILE}`"
            )
        } else if says("not permitted") || says("Permission denied") {
            "a container needs --device /dev/fuse and --cap-add SYS_ADMIN, and on an AppArmor host --security-opt \
             apparmor=unconfined. Elsewhere, check that fusermount3 is setuid root".to_owned()
        } else {
            "see what `crumbfs doctor` and `dmesg` say".to_owned()
        };
        Kind::Unavailable.because(
            format!("cannot mount {path}: {}", message.trim()),
            format!("{fix}. Every other command works without FUSE"),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cause_gets_its_own_fix() {
        let usual = Circumstances::default();
        let (denied, not_permitted) = (
            "fusermount3: mount failed: Permission denied",
            "fusermount3: mount failed: Operation not permitted",
        );
        for (circumstances, message, fix) in [
            (usual, "fusermount3: mounting over filesystem type 0x01021997 is forbidden", "/mnt/c"),
            (usual, "fusermount3: user has no write access to mountpoint /p/.crumbs", "owner of /p/.crumbs"),
            (Circumstances { has_no_new_privs: true, ..usual }, not_permitted, "no_new_privs"),
            (Circumstances { has_apparmor_profile: true, ..usual }, denied, "apparmor.d/local"),
            (Circumstances { has_no_new_privs: true, is_root: true, ..usual }, not_permitted, "a container"),
            (usual, "Cannot allocate memory", "dmesg"),
        ] {
            let error = circumstances.explain(Path::new("/p/.crumbs"), message);
            assert!(
                error.fix.contains(fix) && error.fix.contains("container") == (fix == "a container"),
                "{error}"
            );
        }
    }
}

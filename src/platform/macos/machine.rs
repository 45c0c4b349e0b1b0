//! The machine's identity and its clocks.

use std::fs;
use std::sync::LazyLock;

use nix::time::ClockId;
use sysctl::{Ctl, Sysctl};

use crate::model::session::machine::{MachineId, Uptime};

static BOOT: LazyLock<String> =
    LazyLock::new(|| Ctl::new("kern.bootsessionuuid").and_then(|id| id.value_string()).unwrap_or_default());

/// The name in the Sharing settings. The kernel's name can change with each network that a laptop joins, and a claim
/// would then seem to come from another machine.
pub fn host_name() -> String {
    let settings = fs::read_to_string("/Library/Preferences/SystemConfiguration/preferences.plist");
    let chosen = settings.ok().and_then(|settings| {
        let after = settings.split_once("<key>LocalHostName</key>")?.1.trim_start();
        Some(after.strip_prefix("<string>")?.split_once('<')?.0.to_owned())
    });
    chosen.unwrap_or_else(|| rustix::system::uname().nodename().to_string_lossy().into_owned())
}

/// A sandbox uses the same process ids as the rest of the machine.
pub fn id() -> MachineId {
    let name = format!("{} {}", host_name(), machine_uid::get().unwrap_or_default());
    MachineId { name, boot: BOOT.clone(), namespace: BOOT.clone() }
}

fn millis(clock: libc::clockid_t) -> Option<i64> {
    let time = ClockId::from_raw(clock).now().ok()?;
    Some(time.tv_sec() * 1000 + time.tv_nsec() / 1_000_000)
}

/// Sleep included, which this clock leaves out on Linux.
pub fn millis_since_boot() -> i64 {
    millis(libc::CLOCK_MONOTONIC).unwrap_or_default()
}

pub fn uptime() -> Option<Uptime> {
    let millis = millis(libc::CLOCK_UPTIME_RAW).filter(|_| !BOOT.is_empty())?;
    Some(Uptime { clock: BOOT.clone(), millis })
}

//! The machine's identity and its clocks.

use std::sync::LazyLock;

use winsafe::{HKEY, RegistryValue, co};

use crate::model::session::machine::{MachineId, Uptime};

/// Empty if it cannot be read.
static INSTALLATION: LazyLock<String> =
    LazyLock::new(|| setting(r"SOFTWARE\Microsoft\Cryptography", "MachineGuid"));

/// Windows has no random boot id, only a count of boots. The machine's name is added to make it unique.
static BOOT: LazyLock<String> = LazyLock::new(|| {
    let key = r"SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters";
    let count = setting(key, "BootId");
    if count.is_empty() { count } else { format!("{} {count}", name()) }
});

fn name() -> String {
    format!("{} {}", host_name(), *INSTALLATION)
}

/// Empty if it cannot be read.
fn setting(key: &str, name: &str) -> String {
    match HKEY::LOCAL_MACHINE.RegGetValue(Some(key), Some(name), co::RRF::RT_ANY) {
        Ok(RegistryValue::Dword(number)) => number.to_string(),
        Ok(RegistryValue::Sz(text)) => text,
        _ => String::new(),
    }
}

pub fn host_name() -> String {
    winsafe::GetComputerName().unwrap_or_default()
}

/// A process's start is a date here, so its identity holds across boots.
pub fn id() -> MachineId {
    let namespace = if INSTALLATION.is_empty() { String::new() } else { name() };
    MachineId { name: name(), boot: BOOT.clone(), namespace }
}

/// Sleep included.
pub fn millis_since_boot() -> i64 {
    winsafe::GetTickCount64().cast_signed()
}

pub fn uptime() -> Option<Uptime> {
    let ticks = winsafe::QueryUnbiasedInterruptTime().ok().filter(|_| !BOOT.is_empty())?;
    Some(Uptime { clock: BOOT.clone(), millis: (ticks / 10_000).cast_signed() })
}

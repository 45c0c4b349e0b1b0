//! The machine's identity and its clocks.

use std::sync::LazyLock;

use winsafe::{HKEY, RegistryValue, co};

use crate::model::machine::{MachineId, Uptime};

/// Windows counts its boots here.
static BOOT: LazyLock<String> = LazyLock::new(|| {
    let key = r"SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters";
    setting(key, "BootId")
});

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
    let installation = setting(r"SOFTWARE\Microsoft\Cryptography", "MachineGuid");
    let name = format!("{} {installation}", host_name());
    let namespace = if installation.is_empty() { String::new() } else { name.clone() };
    MachineId { name, boot: BOOT.clone(), namespace }
}

/// Sleep included.
pub fn millis_since_boot() -> i64 {
    winsafe::GetTickCount64().cast_signed()
}

pub fn uptime() -> Option<Uptime> {
    let ticks = winsafe::QueryUnbiasedInterruptTime().ok().filter(|_| !BOOT.is_empty())?;
    Some(Uptime { clock: format!("{} {}", host_name(), *BOOT), millis: (ticks / 10_000).cast_signed() })
}

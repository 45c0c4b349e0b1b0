//! Kills, power cuts, races, a full disk, a locked store and the limits. `tests/faults.sh` runs the long versions.

mod crashes;
mod disk;
mod races;
mod refusals;
mod trails;

/// A number from the environment, by which a run is sized or seeded.
pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name)
        .map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

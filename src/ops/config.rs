//! Settings that are kept in the store.

use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use crate::model::history::change::{Edit, Scope};
use crate::model::proof::Requirement;
use crate::model::time::Span;
use crate::model::{Kind, Result, text};
use crate::ops::run::attempt;
use crate::store::{Reader, Tx};

pub const DONE_NEEDS: &str = "done-needs";

/// The settings that are lengths of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Setting {
    Lease,
    Grace,
}

impl Setting {
    pub fn parse(name: &str) -> Result<Self> {
        Self::iter().find(|setting| setting.name() == text::normalize(name)).ok_or_else(|| {
            Kind::Invalid.because(
                format!("there is no setting {}", text::quote(name)),
                "use lease, grace, done-needs, verify, prepare, sync, trail, snapshots or wake",
            )
        })
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The settings that are shell commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum CommandSetting {
    /// The test of every task that names none.
    Verify,
    /// It runs once in each worktree that crumbfs makes.
    Prepare,
}

impl CommandSetting {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn get(self, reader: &Reader) -> Result<Option<String>> {
        reader.text(&Scope::Config.address(self.name()))
    }

    /// It does not make the command trusted.
    pub fn set(self, tx: &mut Tx, command: Option<&str>) -> Result<()> {
        attempt::forbid(tx, "change the project's settings")?;
        // A setting has no path by which it could be purged.
        if let Some(secret) = tx.secrets_in_text(command.unwrap_or_default())?.first() {
            let cause = format!("the command has what looks like {}, and settings are synced", secret.kind);
            return Err(Kind::Invalid.because(cause, "have it read that from an environment variable"));
        }
        if self.get(tx)?.as_deref() == command {
            return Ok(());
        }
        tx.event(if command.is_some() { "set" } else { "unset" }, self.name());
        tx.apply(&Scope::Config.address(self.name()), Edit::to(command.map(Vec::from)))
    }
}

pub fn get(reader: &Reader, setting: Setting) -> Result<Span> {
    let settings = reader.lease_settings()?;
    Ok(match setting {
        Setting::Lease => settings.lease,
        Setting::Grace => settings.grace,
    })
}

pub fn set(tx: &mut Tx, setting: Setting, span: Span) -> Result<()> {
    if setting == Setting::Lease {
        crate::model::claim::lease::check_length(span)?;
    }
    tx.event("set", format!("{} to {span}", setting.name()));
    tx.apply(&Scope::Config.address(setting.name()), Edit::Set(span.to_string().into_bytes()))
}

/// What a task must show before it can be marked done.
pub fn done_needs(reader: &Reader) -> Result<Vec<Requirement>> {
    Ok(Requirement::known_in(&reader.text(&Scope::Config.address(DONE_NEEDS))?.unwrap_or_default()))
}

/// Fails if an import that is made for an agent has taken a requirement away.
pub fn check_still_needed(reader: &Reader, needed: &[Requirement]) -> Result<()> {
    let now = done_needs(reader)?;
    if !reader.caller.is_by_proxy() || needed.iter().all(|requirement| now.contains(requirement)) {
        return Ok(());
    }
    Err(Kind::Forbidden.because(
        format!("this would change {DONE_NEEDS} to {}", Requirement::setting(&now)),
        "ask the user to run `crumbfs import`, or copy only the tasks with `renumber`",
    ))
}

pub fn set_done_needs(tx: &mut Tx, requirements: &[Requirement]) -> Result<()> {
    attempt::forbid(tx, "change the project's settings")?;
    let list = Requirement::setting(requirements);
    tx.event("set", format!("{DONE_NEEDS} to {list}"));
    tx.apply(&Scope::Config.address(DONE_NEEDS), Edit::Set(list.into_bytes()))
}

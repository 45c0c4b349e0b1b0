//! Recognisable secrets in stored values, and the false alarms that a person has passed. Those are kept on this
//! machine only, each as a digest.

use crate::model::history::change::{Address, Edit, Scope};
use crate::model::memory::INDEX;
use crate::model::proof::verify;
use crate::model::{Kind, Result, secrets, text};
use crate::store::{Reader, Tx};

#[derive(PartialEq, Eq)]
pub struct Secret {
    /// Such as `a GitHub token`.
    pub kind: String,
    /// The local setting that says that it is no secret.
    setting: String,
}

impl Reader<'_> {
    /// The secrets in an edit's text and in the name of its value.
    pub fn secrets_in(&self, address: &Address, edit: &Edit) -> Result<Vec<Secret>> {
        let content = text::decode(edit.bytes().unwrap_or_default());
        let mut found = self.secrets_in_text(&address.name)?;
        found.extend(self.secrets_in_text(&content)?);
        Ok(found)
    }

    pub fn secrets_in_text(&self, source: &str) -> Result<Vec<Secret>> {
        let mut found = Vec::new();
        for secret in secrets::recognise(source) {
            found.extend(self.unless_passed(secret.kind, source.get(secret.range).unwrap_or_default())?);
        }
        Ok(found)
    }

    /// `None` if a person has said that this text is no secret.
    pub fn unless_passed(&self, kind: String, text: &str) -> Result<Option<Secret>> {
        let setting = format!("no secret {}", verify::digest(text));
        Ok(self.meta(&setting)?.is_none().then_some(Secret { kind, setting }))
    }
}

impl Tx<'_> {
    pub fn pass_as_false_alarm(&mut self, secret: &Secret) -> Result<()> {
        self.set_meta(&secret.setting, "passed")
    }

    pub(in crate::store) fn warn_of_secret(&mut self, address: &Address, edit: &Edit) -> Result<()> {
        // The index only quotes a memory, for which there is a warning already.
        let is_quotation = *address == Scope::Memory.address(INDEX) && !self.warnings.is_empty();
        if edit.bytes().is_none() || is_quotation {
            return Ok(());
        }
        let Some(secret) = self.secrets_in(address, edit)?.into_iter().next() else { return Ok(()) };
        let path = address.to_string();
        let warning = Kind::Invalid.because(
            format!("{path} now has what looks like {}, which its history keeps, and at which a sync stops", secret.kind),
            format!(
                "if it is a secret, run `crumbfs purge {}`, which erases the whole file, and save the rest again",
                text::shell_word(&path)
            ),
        );
        // One save of a `task.md` changes several values.
        if self.warnings.contains(&warning) { Ok(()) } else { self.warn(path, address.task(), warning) }
    }
}

//! Stopping a push that would publish a secret, even one that is only in an old version of a file.

use std::collections::BTreeMap;

use crate::git::{GitCommit, Objects};
use crate::model::caller::Caller;
use crate::model::history::change::Commit;
use crate::model::work::limits::is_named_like_secret;
use crate::model::{Error, Kind, Result, secrets, text};
use crate::ops::memory;
use crate::store::{Reader, Secret, Store, Tx};
use crate::work::outgoing;

const FILES_NAMED: usize = 10;

/// By the path of the file that has them.
pub(super) struct Secrets(BTreeMap<String, Vec<Secret>>);

impl Secrets {
    pub fn in_commits(reader: &Reader, commits: impl Iterator<Item = Result<Commit>>) -> Result<Self> {
        let mut by_path: BTreeMap<String, Vec<Secret>> = BTreeMap::new();
        for commit in commits {
            reader.each_change(commit?.seq, &mut |change| {
                for secret in reader.secrets_in(&change.address, &change.edit)? {
                    by_path.entry(change.address.to_string()).or_default().push(secret);
                }
                Ok(())
            })?;
        }
        Ok(Self(by_path))
    }

    /// What git commits add. A secret that a file had before is in an earlier commit, or on the remote already.
    pub fn in_code(store: &Store, actor: &Caller, objects: &Objects, commits: &[GitCommit]) -> Result<Self> {
        let mut by_path: BTreeMap<String, Vec<Secret>> = BTreeMap::new();
        outgoing::each_outgoing_text(objects, commits, &mut |outgoing| {
            let content = text::decode(outgoing.bytes);
            // One that is uncommitted has been left out. One that is in a commit cannot be.
            if outgoing.before.is_empty()
                && !content.is_empty()
                && is_named_like_secret(&outgoing.place.as_str().into())
            {
                let found = store.read(actor, |reader| {
                    reader.unless_passed("a file of credentials".to_owned(), &content)
                })?;
                if let Some(secret) = found {
                    by_path.entry(outgoing.place.clone()).or_default().push(secret);
                }
            }
            if secrets::recognise(&content).is_empty() {
                return Ok(());
            }
            let find = |source: &str| store.read(actor, |reader| reader.secrets_in_text(source));
            let known = find(&text::decode(outgoing.before))?;
            for secret in find(&content)?.into_iter().filter(|secret| !known.contains(secret)) {
                by_path.entry(outgoing.place.clone()).or_default().push(secret);
            }
            Ok(())
        })?;
        Ok(Self(by_path))
    }

    pub fn check_none_in_code(&self) -> Result<()> {
        let named = self.0.iter().take(FILES_NAMED);
        let places = named.clone().filter_map(|(path, secrets)| {
            Some(format!("{} in {}", secrets.first()?.kind, text::as_place(path)))
        });
        let flags = named.map(|(path, _)| format!("--allow-secret {}", text::shell_word(path)));
        if self.0.is_empty() {
            return Ok(());
        }
        Err(Kind::Forbidden.because(
            format!("no code was sent, because there is what looks like {}", text::join(places, ", ")),
            format!(
                "take it out of the file and of any commit that is not pushed, or have git ignore the file. \
                 If it is no secret, a person can add `{}`",
                text::join(flags, " ")
            ),
        ))
    }

    /// Remembers that what these files have is no secret, wherever else it stands.
    pub fn pass(&self, tx: &mut Tx, paths: &[String]) -> Result<()> {
        if tx.caller.is_agent() {
            return Err(Kind::Forbidden.because(
                "only a person can say that something is no secret",
                "tell the user, who can run this in their own terminal",
            ));
        }
        let mut passed = paths.iter().filter_map(|path| self.0.get(path)).flatten();
        passed.try_for_each(|secret| tx.pass_as_false_alarm(secret))
    }

    pub fn check_none(&self) -> Result<()> {
        if self.0.is_empty() { Ok(()) } else { Err(self.refusal()) }
    }

    fn refusal(&self) -> Error {
        let (mut places, mut purges, mut flags) = (Vec::new(), Vec::new(), Vec::new());
        // The index quotes each memory's first line, and the purge of a memory takes that out.
        let index = memory::index().to_string();
        let has_memory = self.0.keys().any(|path| path.starts_with("memory/") && *path != index);
        let files = self.0.iter().filter(|(path, _)| !has_memory || **path != index);
        for (path, secrets) in files.take(FILES_NAMED) {
            let word = text::shell_word(path);
            places.extend(secrets.first().map(|secret| format!("{} in {path}", secret.kind)));
            purges.push(format!("crumbfs purge {word}"));
            flags.push(format!("--allow-secret {word}"));
        }
        if self.0.len() > FILES_NAMED {
            places.push(format!("more in {}", text::count(self.0.len() - FILES_NAMED, "other file")));
        }
        Kind::Forbidden.because(
            format!("nothing was pushed, because there is or was what looks like {}", places.join(", ")),
            format!(
                "run `{}`. A purge erases the whole file and its history, so first copy what you still need. \
                 If it is no secret, a person can sync with `{}`",
                purges.join(" && "),
                flags.join(" ")
            ),
        )
    }
}

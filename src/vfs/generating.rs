//! Generating a view, and keeping it until what it shows has changed.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Vfs;
use super::resume::Git;
use super::views::{GeneratedView, StoreState};
use crate::commands::Runner;
use crate::model::Result;
use crate::store::Reader;
use crate::tree::{self, Dir};
use crate::view::View;
use crate::view::errors::Errors;

fn state_of(reader: &Reader) -> Result<StoreState> {
    Ok((reader.version()?, reader.now.0 / 1000))
}

impl Vfs {
    pub(super) fn generate(&self, runner: &Runner, view: View, git: Git) -> Result<GeneratedView> {
        let kept = Arc::clone(self.views.generated.lock().entry(view).or_default());
        if view == View::Resume {
            return self.resume(runner, &kept, git);
        }
        // Readers that come together wait for one of them to generate it.
        let mut kept = kept.lock();
        let generated = runner.read(|reader| {
            let state = state_of(reader)?;
            if let Some(current) = kept.as_ref().filter(|kept| kept.state == state) {
                return Ok(current.clone());
            }
            let inputs = view.inputs(reader)?;
            let current = match kept.take().filter(|kept| inputs.is_some() && kept.inputs == inputs) {
                Some(unchanged) => unchanged,
                None => {
                    GeneratedView::new(view.generate(reader)?, state, tree::stat_dir(reader, &Dir::Root)?)
                }
            };
            Ok(kept.insert(GeneratedView { state, inputs, ..current }).clone())
        });
        // When the store itself has failed, `errors` must still be readable and say so.
        generated.or_else(|error| {
            if view != View::Errors {
                return Err(error);
            }
            let held =
                Errors { problems: self.store().unrecorded(), zone: self.store().clock().zone().clone() };
            Ok(GeneratedView::new(
                format!("{held}The store cannot be read: {error}\n"),
                StoreState::default(),
                self.now(),
            ))
        })
    }

    /// It runs git, which must hold up neither a transaction nor another session's reader.
    fn resume(
        &self,
        runner: &Runner,
        kept: &Mutex<Option<GeneratedView>>,
        git: Git,
    ) -> Result<GeneratedView> {
        let session = runner.caller().session.clone();
        let (state, at) =
            runner.read(|reader| Ok((state_of(reader)?, tree::stat_dir(reader, &Dir::Root)?)))?;
        if let Some(current) =
            kept.lock().as_ref().filter(|kept| kept.state == state && kept.session == session)
        {
            return Ok(current.clone());
        }
        let fresh =
            GeneratedView { session, ..GeneratedView::new(self.views.git.resume(runner, git)?, state, at) };
        if git == Git::Fresh {
            *kept.lock() = Some(fresh.clone());
        }
        Ok(fresh)
    }
}

//! Generating a view, and keeping it until what it shows has changed.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::image::FileImage;
use super::resume::{Git, GitAnswers};
use crate::commands::Runner;
use crate::model::caller::CallerSession;
use crate::model::time::Time;
use crate::model::{Error, Result};
use crate::store::{Reader, StoreVersion};
use crate::tree::{self, Dir, Stat};
use crate::view::View;
use crate::view::errors::Errors;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct StoreState {
    version: StoreVersion,
    /// The time counts, because leases run out with no change to the store.
    second: i64,
}

impl StoreState {
    fn of(reader: &Reader) -> Result<Self> {
        Ok(Self { version: reader.version()?, second: reader.now.0 / 1000 })
    }
}

#[derive(Clone)]
pub struct GeneratedView {
    pub image: FileImage,
    pub stat: Stat,
    /// The last state in which it was known to be right.
    state: StoreState,
    /// See [`View::inputs`].
    inputs: Option<u64>,
    /// Whom it was generated for.
    session: Option<CallerSession>,
}

impl GeneratedView {
    fn new(text: String, state: StoreState, changed: Time) -> Self {
        let stat = Stat::of(text.as_bytes(), changed);
        let image = FileImage { head: state.version.head, ..FileImage::new(text.into_bytes()) };
        Self { image, stat, state, inputs: None, session: None }
    }
}

type KeptView = Mutex<Option<GeneratedView>>;

#[derive(Default)]
pub struct Views {
    kept: Mutex<HashMap<View, Arc<KeptView>>>,
    git: GitAnswers,
}

impl Views {
    pub fn generate(&self, runner: &Runner, view: View, git: Git) -> Result<GeneratedView> {
        let kept = Arc::clone(self.kept.lock().entry(view).or_default());
        if view == View::Resume {
            return self.resume(runner, &kept, git);
        }
        // Readers that come together wait for one of them to generate it.
        let mut kept = kept.lock();
        match runner.read(|reader| bring_up_to_date(reader, view, &mut kept)) {
            Err(error) if view == View::Errors => Ok(errors_without_store(runner, &error)),
            generated => generated,
        }
    }

    /// It runs git, which must hold up neither a transaction nor another session's reader.
    fn resume(&self, runner: &Runner, kept: &KeptView, git: Git) -> Result<GeneratedView> {
        let session = runner.caller().session.clone();
        let (state, changed) = runner.read(|reader| Ok((StoreState::of(reader)?, last_change(reader)?)))?;
        if let Some(kept) = kept.lock().as_ref()
            && kept.state == state
            && kept.session == session
        {
            return Ok(kept.clone());
        }
        let text = self.git.resume(runner, git)?;
        let fresh = GeneratedView { session, ..GeneratedView::new(text, state, changed) };
        if git == Git::Fresh {
            *kept.lock() = Some(fresh.clone());
        }
        Ok(fresh)
    }
}

fn last_change(reader: &Reader) -> Result<Time> {
    tree::stat_dir(reader, &Dir::Root)
}

fn bring_up_to_date(reader: &Reader, view: View, kept: &mut Option<GeneratedView>) -> Result<GeneratedView> {
    let state = StoreState::of(reader)?;
    if let Some(kept) = kept.as_ref().filter(|kept| kept.state == state) {
        return Ok(kept.clone());
    }
    let inputs = view.inputs(reader)?;
    let current = match kept.take() {
        Some(unchanged) if inputs.is_some() && unchanged.inputs == inputs => unchanged,
        _ => GeneratedView::new(view.generate(reader)?, state, last_change(reader)?),
    };
    Ok(kept.insert(GeneratedView { state, inputs, ..current }).clone())
}

/// When the store itself has failed, `errors` must still be readable and say so.
fn errors_without_store(runner: &Runner, error: &Error) -> GeneratedView {
    let store = runner.store();
    let unrecorded = Errors { problems: store.unrecorded(), zone: store.clock().zone().clone() };
    let text = format!("{unrecorded}The store cannot be read: {error}\n");
    GeneratedView::new(text, StoreState::default(), runner.now())
}

//! Reading the trail.

use clap::Args;

use crate::commands::{Command, Runner};
use crate::model::session::Session;
use crate::model::time::Time;
use crate::model::trail::transcript::Transcript;
use crate::model::trail::{KEPT, Trail};
use crate::model::{Kind, Result, text};
use crate::ops::task;
use crate::store::Reader;
use crate::view::trail::Trails;
use crate::view::trail::listing::TrailListing;

#[derive(Args)]
pub struct ShowTrail {
    /// A task's number or alias [default: the last five sessions of this work tree]
    pub task: Option<String>,
    /// All of one session, whatever it worked on
    #[arg(long, value_name = "NAME", conflicts_with = "task")]
    pub session: Option<String>,
}

impl Command for ShowTrail {
    type Output = TrailListing;

    fn run(self, runner: &Runner) -> Result<TrailListing> {
        runner.read(|reader| {
            if !reader.trail().is_on() {
                return Err(Kind::NotFound.because("the trail is off", "run `crumbfs config trail on`"));
            }
            if let Some(name) = &self.task {
                return TrailListing::of_task(reader, task::lookup(reader, name)?.id);
            }
            let Some(name) = &self.session else { return TrailListing::of_sessions(reader, None) };
            let Some(session) = reader.session(&name.to_lowercase())? else {
                let cause = format!("there is no session {}", text::quote(name));
                return Err(
                    Kind::NotFound.because(cause, "`crumbfs trail` and `crumbfs agents` name the latest")
                );
            };
            TrailListing::of_sessions(reader, Some(&session))
        })
    }
}

/// For `doctor`: whether the latest transcript of each host on this machine can be read.
pub struct CheckTranscripts;

impl Command for CheckTranscripts {
    type Output = String;

    fn run(self, runner: &Runner) -> Result<String> {
        const MAX_TRIED: usize = 50;
        runner.read(|reader| {
            let mut read: Vec<String> = Vec::new();
            for session in reader.sessions_since(reader.now.minus(KEPT))?.iter().take(MAX_TRIED) {
                if read.contains(&session.host) {
                    continue;
                }
                match reader.transcripts().read(session, Time::EARLIEST) {
                    Transcript::Read(_) => read.push(session.host.clone()),
                    Transcript::Absent => {}
                    // Until the model answers, a host writes only its own bookkeeping.
                    Transcript::OfUnknownShape if !has_model_answered(reader, session)? => {}
                    Transcript::OfUnknownShape => {
                        let cause = format!(
                            "the transcript of session {} has an unknown shape and is skipped, so after a kill `resume` \
                             lacks the model's last words and the user's refusals",
                            session.name
                        );
                        return Err(Kind::Invalid.because(cause, format!("upgrade crumbfs, since {} has changed", session.host)));
                    }
                }
            }
            Ok(if read.is_empty() {
                "no host has left one yet".to_owned()
            } else {
                format!("the latest of {} can be read", read.join(" and of "))
            })
        })
    }
}

fn has_model_answered(reader: &Reader, session: &Session) -> Result<bool> {
    let mut trails = Trails::default();
    trails.add_session(reader, session)?;
    let has_answer = |trail: &Trail| !trail.steps.is_empty() || trail.said.len() > trail.prompts().count();
    Ok(trails.0.iter().any(|from| has_answer(&from.trail)))
}

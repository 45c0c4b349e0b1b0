//! `doctor`: checking FUSE and the mount, then the store, then each host's hooks.

use std::process::ExitCode;

use strum::IntoEnumIterator;

use super::output::Output;
use super::project::Project;
use super::project::folders::user_hook_file;
use crate::commands::Runner;
use crate::commands::maintenance::doctor::{CheckResult, CheckStore, Finding};
use crate::commands::session::LastSession;
use crate::commands::session::trail::CheckTranscripts;
use crate::fuse::{self, Health};
use crate::hosts::{Host, setup};
use crate::model::session::event::HookSource;
use crate::model::{Kind, Result};
use crate::platform::MOUNTS_BY_DEFAULT;

pub fn run(project: &Project, check: CheckStore, output: &Output) -> Result<ExitCode> {
    let fuse = match MOUNTS_BY_DEFAULT {
        true => fuse::check_available(false).map(|()| "available".to_owned()),
        false => Ok("not needed on this system".to_owned()),
    };
    let runner = project.open(output);
    let is_upgraded = runner.as_ref().is_ok_and(|runner| runner.store().why_only_a_copy().is_none());
    let mut findings = vec![Finding::new("fuse", CheckResult::Warning, fuse), mount(project, is_upgraded)];
    match runner.as_ref().map_err(Clone::clone).and_then(|runner| runner.run(check)) {
        Ok(more) => findings.extend(more),
        Err(error) => findings.push(Finding::new("store", CheckResult::Failure, Err(error))),
    }
    findings.push(Finding::new(
        "snapshots",
        CheckResult::Warning,
        project.workspace().and_then(|work| work.check()),
    ));
    if let Ok(runner) = &runner {
        findings.push(Finding::new("transcripts", CheckResult::Warning, runner.run(CheckTranscripts)));
    }
    let hazards = [
        ("disk", project.check_store_is_local().err().filter(|_| runner.is_ok())),
        ("rescue", project.check_none_rescued().err()),
    ];
    findings.extend(
        hazards
            .into_iter()
            .filter_map(|(check, error)| Some(Finding::new(check, CheckResult::Warning, Err(error?)))),
    );
    findings.extend(Host::iter().map(|host| hooks(project, host, runner.as_ref().ok())));
    output.list(&findings)?;
    Ok(ExitCode::from(u8::from(findings.iter().any(|finding| finding.verdict == CheckResult::Failure))))
}

fn mount(project: &Project, is_upgraded: bool) -> Finding {
    let path = project.mount_point.display();
    let wrong = |verdict, cause: String, fix: &str| {
        Finding::new("mount", verdict, Err(Kind::Unavailable.because(cause, fix)))
    };
    const REMOUNT: &str = "run `crumbfs unmount`, then `crumbfs mount`";
    if let Err(error) = project.check_mount_point() {
        return Finding::new("mount", CheckResult::Warning, Err(error));
    }
    match fuse::health(&project.mount_point) {
        Health::Absent if !MOUNTS_BY_DEFAULT => {
            Finding::new("mount", CheckResult::Ok, Ok("there is none; agents use the CLI or MCP".to_owned()))
        }
        Health::Absent => {
            wrong(CheckResult::Warning, format!("nothing is mounted at {path}"), "run `crumbfs mount`")
        }
        Health::Dead => wrong(
            CheckResult::Failure,
            format!("the mount at {path} has died; see {}", project.log_file().display()),
            "run `crumbfs mount`",
        ),
        Health::Unresponsive => {
            wrong(CheckResult::Failure, format!("the mount at {path} does not answer"), REMOUNT)
        }
        Health::Answers(there) if !there.shows(&project.location) => {
            wrong(CheckResult::Warning, format!("{path} shows another store, {}", there.source), REMOUNT)
        }
        Health::Answers(_) if is_upgraded && fuse::is_too_old(&project.mount_point) => wrong(
            CheckResult::Failure,
            format!("the mount at {path} is run by a release that is too old for the store"),
            "run `crumbfs mount`",
        ),
        Health::Answers(_) => Finding::new("mount", CheckResult::Ok, Ok(format!("{path} answers"))),
    }
}

fn hooks(project: &Project, host: Host, runner: Option<&Runner>) -> Finding {
    let name = host.name();
    let files = [
        (Some(setup::hook_file(host, &project.top)), HookSource::Project),
        (user_hook_file(host).ok(), HookSource::User),
    ];
    let installed = files
        .into_iter()
        .filter_map(|(file, source)| Some((file.filter(|file| setup::has_hooks(file))?, source)));
    let installed: Vec<_> = installed.collect();
    let last = runner.and_then(|runner| runner.run(LastSession { host: name }).ok()?);
    let fired = last.as_ref().map_or("they have never fired".to_owned(), |at| {
        format!("they have fired, last for a session at {at}")
    });
    let outdated = installed.iter().find(|(file, source)| !setup::is_current(host, file, *source));
    if let Some((file, setting)) = host.adapter().what_disables_hooks(&project.top, user_hook_file(host).ok())
        && (!installed.is_empty() || last.is_some())
    {
        let cause =
            format!("{setting} in {} turns its hooks off, so nothing is recorded or kept", file.display());
        return Finding::new(
            name,
            CheckResult::Warning,
            Err(Kind::Unavailable.because(cause, "take that setting out")),
        );
    }
    let result = match (installed.first(), outdated) {
        (None, _) if last.is_some() => {
            Ok(format!("no settings file has hooks, so only a plugin can run them; {fired}"))
        }
        (None, _) => Ok("hooks are not installed".to_owned()),
        (_, Some((file, source))) => Err(Kind::Unavailable.because(
            format!("hooks are installed in {}, but are not current; {fired}", file.display()),
            format!("run `crumbfs setup {name}{}`", if *source == HookSource::User { " --user" } else { "" }),
        )),
        _ if last.is_some() => Ok(format!("hooks are installed and current; {fired}")),
        _ => Err(Kind::Unavailable.because(
            format!("hooks are installed and current, but {fired}"),
            format!(
                "start {name} in {}, trust that folder, and approve the hooks if it asks",
                project.top.display()
            ),
        )),
    };
    Finding::new(name, CheckResult::Warning, result)
}

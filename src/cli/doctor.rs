//! `doctor`: checking FUSE and the mount, and then the store.

use std::process::ExitCode;

use super::output::Output;
use super::project::Project;
use crate::commands::doctor::{CheckStore, Finding, Verdict};
use crate::fuse::{self, Health};
use crate::model::{Kind, Result};

pub fn run(project: &Project, check: CheckStore, output: &Output) -> Result<ExitCode> {
    let fuse = fuse::check_available().map(|()| "available".to_owned());
    let runner = project.open(output);
    let format = runner.as_ref().map_or(0, |runner| runner.format().unwrap_or(0));
    let mut findings = vec![Finding::new("fuse", Verdict::Warning, fuse), mount(project, format)];
    match runner.and_then(|runner| runner.run(check)) {
        Ok(more) => findings.extend(more),
        Err(error) => findings.push(Finding::new("store", Verdict::Failure, Err(error))),
    }
    output.list(&findings)?;
    Ok(ExitCode::from(u8::from(findings.iter().any(|finding| finding.verdict == Verdict::Failure))))
}

fn mount(project: &Project, format: u32) -> Finding {
    let path = project.mount_point.display();
    let wrong = |verdict, cause: String, fix: &str| {
        Finding::new("mount", verdict, Err(Kind::Unavailable.because(cause, fix)))
    };
    const REMOUNT: &str = "run `crumbfs unmount`, then `crumbfs mount`";
    match fuse::health(&project.mount_point) {
        Health::Absent => {
            wrong(Verdict::Warning, format!("nothing is mounted at {path}"), "run `crumbfs mount`")
        }
        Health::Dead => wrong(
            Verdict::Failure,
            format!("the mount at {path} has died; see {}", project.log_file().display()),
            "run `crumbfs mount`",
        ),
        Health::Unresponsive => {
            wrong(Verdict::Failure, format!("the mount at {path} does not answer"), REMOUNT)
        }
        Health::Answers(there) if there.source != project.location.to_string() => {
            wrong(Verdict::Warning, format!("{path} shows another store, {}", there.source), REMOUNT)
        }
        Health::Answers(_) if fuse::is_too_old_for(&project.mount_point, format) => wrong(
            Verdict::Failure,
            format!("the mount at {path} is run by a release that is too old for the store"),
            "run `crumbfs mount`",
        ),
        Health::Answers(_) => Finding::new("mount", Verdict::Ok, Ok(format!("{path} answers"))),
    }
}

//! The latest refusals and abandoned saves.

use std::fmt;

use jiff::tz::TimeZone;
use serde::Serialize;

use crate::model::Result;
use crate::model::problem::Problem;
use crate::store::Reader;

#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Errors {
    pub problems: Vec<Problem>,
    #[serde(skip)]
    pub zone: TimeZone,
}

impl Errors {
    pub fn load(reader: &Reader) -> Result<Self> {
        Ok(Self { problems: reader.problems(50)?, zone: reader.zone().clone() })
    }
}

impl fmt::Display for Errors {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for problem @ Problem { at, path, outcome, cause, fix, .. } in &self.problems {
            writeln!(
                f,
                "{} {} {path}\n  cause: {cause}\n  fix: {fix}",
                at.local(&self.zone),
                outcome.name()
            )?;
            problem.draft_path().map_or(Ok(()), |draft| writeln!(f, "  kept: {draft}"))?;
        }
        Ok(())
    }
}

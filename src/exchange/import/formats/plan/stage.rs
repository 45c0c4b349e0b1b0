//! A title that names its place in a sequence, such as `Phase 2: Mend` or `**Step 3:** Commit`.

use super::pattern::{Pattern, pattern};

static STAGE: Pattern = pattern!(
    r"(?i)^[^a-z0-9]*(phase|step|task|stage|milestone|chunk|part|wave|sprint|iteration|batch)s? #?0*(\d+(?:\.\d+)*[a-z]?)(?:$|[^a-z0-9])"
);

/// `Phase 2: Mend` is `Mend`. A title that is only a stage stays whole.
pub fn without_stage(title: &str) -> &str {
    let found = STAGE.as_ref().and_then(|pattern| pattern.find(title));
    let rest = found.map(|stage| &title[stage.end()..]).filter(|rest| rest.contains(char::is_alphanumeric));
    rest.unwrap_or(title)
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PlanStage {
    /// In lower case.
    pub word: String,
    /// Without leading zeros.
    pub number: String,
}

impl PlanStage {
    pub fn of(title: &str) -> Option<Self> {
        let found = STAGE.as_ref()?.captures(title)?;
        Some(Self { word: found[1].to_lowercase(), number: found[2].to_lowercase() })
    }

    pub fn name(&self) -> String {
        format!("{} {}", self.word, self.number)
    }

    /// Whether it is one piece of work, so that plain bullets below it only describe it.
    pub fn is_smallest(&self) -> bool {
        ["task", "step"].contains(&self.word.as_str())
    }
}

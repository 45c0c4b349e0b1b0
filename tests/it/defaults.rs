//! Under the default settings nothing leaks, hangs or runs unasked. Every secret here is made up.

mod erasing;
mod hangs;
mod hooks;
mod keeping_out;
mod masking;
mod verifying;

use crate::harness::Project;

/// The first command that an error's fix gives between backquotes.
fn fix_of(p: &Project, refused: &str) -> String {
    let error = p.json(&format!("{refused} --json 2>&1 || true"));
    error["error"]["fix"].as_str().unwrap().split('`').nth(1).unwrap().to_owned()
}

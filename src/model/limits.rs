//! Size limits, and the refusal that each gives.

use super::{Kind, Result, text};

pub const FILE_BYTES: usize = 16 << 20;
pub const FRONT_MATTER_BYTES: usize = 64 << 10;
pub const NAME_BYTES: usize = 255;
pub const DRAFT_BYTES: usize = 256 << 20;
/// Of all the files of one import. A crumbfs export has no limit, and a Markdown plan has [`FILE_BYTES`].
pub const IMPORT_BYTES: u64 = 256 << 20;
const PLAN_LINES: usize = 1_000_000;
const PLAN_ITEMS: usize = 50_000;
const PLAN_DEPTH: usize = 64;
pub const PLAN_LINKS: usize = 200_000;

pub fn check_plan_bytes(bytes: usize) -> Result<()> {
    if bytes > FILE_BYTES {
        return Err(
            Kind::TooLarge.because("a plan holds at most 16 MiB", "split it, and take each part by itself")
        );
    }
    Ok(())
}

pub fn check_plan_links(links: usize) -> Result<()> {
    if links > PLAN_LINKS {
        return Err(
            Kind::TooLarge.because("a plan holds at most 200,000 links", "split it, and import each part")
        );
    }
    Ok(())
}

/// For a plan that has this many items up to this line, which is nested so deep.
pub fn check_plan(line: usize, items: usize, depth: usize) -> Result<()> {
    if line > PLAN_LINES || items > PLAN_ITEMS || depth > PLAN_DEPTH {
        let cause =
            format!("line {line}: a plan holds at most 50,000 items, nested 64 deep, in a million lines");
        return Err(Kind::TooLarge.because(cause, "split it, or indent it less"));
    }
    Ok(())
}

pub fn check_size(bytes: u64) -> Result<()> {
    if bytes <= FILE_BYTES as u64 {
        return Ok(());
    }
    Err(Kind::TooLarge
        .because("a file holds at most 16 MiB", "keep large output in the work tree and save its path here"))
}

/// A name must be usable as one component of a path.
pub fn check_name(name: &str) -> Result<()> {
    if name.len() > NAME_BYTES {
        return Err(Kind::NameTooLong.because(
            format!("{} is longer than {NAME_BYTES} bytes", text::quote(name)),
            "use a shorter name",
        ));
    }
    if matches!(name, "" | "." | "..") || name.contains(|c: char| c == '/' || c.is_control()) {
        return Err(Kind::Invalid.because(
            format!("{} cannot be a file's name", text::quote(name)),
            "use a name with no slash or control character",
        ));
    }
    Ok(())
}

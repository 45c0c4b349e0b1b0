//! Bounding a result, so that it cannot flood a model's context.

use crate::model::text;

/// Where a result is cut.
pub const RESULT_BYTES: usize = 24_000;
/// The argument that asks for a later part. Every tool that only reads accepts it.
pub const OFFSET: &str = "offset";

/// At most `limit` bytes from `offset` on, in whole lines where possible. If there is more, a last line says how
/// much. `get_rest` is given the offset of the rest, and words the advice on how to get it.
pub fn page(whole: &str, offset: usize, limit: usize, get_rest: impl FnOnce(usize) -> String) -> String {
    let start = (offset..=whole.len()).find(|at| whole.is_char_boundary(*at)).unwrap_or(whole.len());
    if whole.len() - start <= limit {
        return whole[start..].to_owned();
    }
    let hard_end = (start..=start + limit).rfind(|at| whole.is_char_boundary(*at)).unwrap_or(start);
    let line_end = whole[start..hard_end].rfind('\n').filter(|at| *at >= limit / 2);
    let end = line_end.map_or(hard_end, |at| start + at + 1);
    let (lines, bytes) = (text::count(whole[end..].lines().count(), "more line"), whole.len() - end);
    format!("{}[Left out: {lines}, {bytes} bytes. {}.]\n", text::ended(&whole[start..end]), get_rest(end))
}

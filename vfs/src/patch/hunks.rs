//! The hunks of a unified diff between two texts.

use std::ops::Range;

use super::LineRole;
use super::align::common_lines;

const CONTEXT_LINES: usize = 3;

/// Old lines and the new ones that replace them. One of the two may be empty.
struct Edit {
    old: Range<usize>,
    new: Range<usize>,
}

/// Two texts, compared line by line. Lines keep their ends, so a change of line end is a change.
pub(super) struct Hunks<'a> {
    old: Vec<&'a [u8]>,
    new: Vec<&'a [u8]>,
    edits: Vec<Edit>,
}

impl<'a> Hunks<'a> {
    pub(super) fn between(old: &'a [u8], new: &'a [u8]) -> Self {
        let (old, new) = (split_lines(old), split_lines(new));
        let mut edits = Vec::new();
        let mut next = (0, 0);
        for common in common_lines(&old, &new).into_iter().chain([(old.len(), new.len())]) {
            if common != next {
                edits.push(Edit { old: next.0..common.0, new: next.1..common.1 });
            }
            next = (common.0 + 1, common.1 + 1);
        }
        Self { old, new, edits }
    }

    pub(super) fn added(&self) -> u64 {
        self.edits.iter().map(|edit| edit.new.len() as u64).sum()
    }

    pub(super) fn removed(&self) -> u64 {
        self.edits.iter().map(|edit| edit.old.len() as u64).sum()
    }

    /// Gives each line of the hunks to `emit` as its role, its marker and its text without the final newline.
    pub(super) fn emit(&self, mut emit: impl FnMut(LineRole, &str, &[u8])) {
        for edits in self.edits.chunk_by(|a, b| b.old.start - a.old.end <= 2 * CONTEXT_LINES) {
            let (first, last) = (&edits[0], &edits[edits.len() - 1]);
            let lead = first.old.start.min(CONTEXT_LINES);
            let trail = (self.old.len() - last.old.end).min(CONTEXT_LINES);
            let old = first.old.start - lead..last.old.end + trail;
            let new = first.new.start - lead..last.new.end + trail;
            emit(LineRole::Hunk, &format!("@@ -{} +{} @@", span(&old), span(&new)), b"");

            let mut emit_lines = |role, marker, lines: &[&[u8]]| {
                for line in lines {
                    emit(role, marker, line.strip_suffix(b"\n").unwrap_or(line));
                    if !line.ends_with(b"\n") {
                        emit(LineRole::Note, "\\ No newline at end of file", b"");
                    }
                }
            };
            let mut shown = old.start;
            for edit in edits {
                emit_lines(LineRole::Context, " ", &self.old[shown..edit.old.start]);
                emit_lines(LineRole::Removed, "-", &self.old[edit.old.clone()]);
                emit_lines(LineRole::Added, "+", &self.new[edit.new.clone()]);
                shown = edit.old.end;
            }
            emit_lines(LineRole::Context, " ", &self.old[shown..old.end]);
        }
    }
}

fn split_lines(text: &[u8]) -> Vec<&[u8]> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text).map(|newline| newline + 1).chain([text.len()]);
    ends.map(|end| &text[std::mem::replace(&mut start, end)..end]).filter(|line| !line.is_empty()).collect()
}

fn span(lines: &Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => format!("{}", lines.end),
        count => format!("{},{count}", lines.start + 1),
    }
}

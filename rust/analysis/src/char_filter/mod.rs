//! Character filters rewrite the text before it is split, and remember where it came from.

mod html_strip;
mod mapping;
mod pattern_replace;

use std::ops::Range;
use std::sync::Arc;

use shoal_base::cancel;

use crate::error::Result;
use crate::named::Named;
use crate::options::PartOptions;
use crate::pattern::{Pattern, Replacement};

pub trait CharFilter: Send + Sync {
    /// Calls `replace` for each part of `text` that changes, from left to right without overlap,
    /// until it returns false.
    fn edit(&self, text: &str, replace: &mut dyn FnMut(Range<usize>, &str) -> bool);

    /// Whether the filter also applies to normalizers and to the patterns of multi-term queries.
    fn normalizes(&self) -> bool {
        true
    }

    /// The pattern that it runs over the whole text.
    fn pattern(&self) -> Option<&Pattern> {
        None
    }

    /// See [`crate::budget`].
    fn growth(&self) -> f64 {
        1.0
    }
}

pub fn build(kind: &str, options: &mut PartOptions) -> Result<Option<Arc<dyn CharFilter>>> {
    Ok(Some(match kind {
        "mapping" => Arc::new(mapping::Mapping::new(options)?),
        "html_strip" => Arc::new(html_strip::HtmlStrip::new(options)?),
        "pattern_replace" => Arc::new(Replacement::new(options)?),
        _ => return Ok(None),
    }))
}

/// One replacement: the bytes that it took, and those that it left.
struct Edit {
    old: Range<usize>,
    new: Range<usize>,
}

/// One filter's output, and the way back to its input.
struct Pass {
    text: String,
    edits: Vec<Edit>,
}

impl Pass {
    /// Runs a filter, and subtracts the weight of its output from `room`. Nothing more is replaced
    /// once that is used up.
    fn new(input: &str, filter: &dyn CharFilter, room: &mut usize) -> Option<Self> {
        let (mut text, mut edits, mut copied) = (String::new(), Vec::new(), 0);
        filter.edit(input, &mut |old, replacement| {
            *room = room.saturating_sub(old.start - copied + replacement.len() + size_of::<Edit>());
            if *room == 0 {
                return false;
            }
            text.push_str(&input[copied..old.start]);
            copied = old.end;
            edits.push(Edit { old, new: text.len()..text.len() + replacement.len() });
            text.push_str(replacement);
            true
        });
        (!edits.is_empty()).then(|| Self { text: text + &input[copied..], edits })
    }

    /// Where `offset` was in `input`. An offset at a deletion moves past what was deleted. Inside
    /// a replacement, characters pair off with the old ones and any extra share the last.
    fn back(&self, offset: usize, input: &str) -> usize {
        let passed = self.edits.partition_point(|edit| edit.new.start <= offset);
        let Some(Edit { old, new }) = self.edits[..passed].last() else { return offset };
        if offset >= new.end {
            return old.end + (offset - new.end);
        }
        // Counting from the start for each token of a long one would take quadratic time.
        if offset - new.start > 256 {
            let last = old.end.saturating_sub(1).max(old.start);
            return input.floor_char_boundary(last.min(old.start + (offset - new.start)));
        }
        let skipped = self.text[new.start..offset].chars().count();
        let paired = input[old.clone()].char_indices().take(skipped + 1).last();
        old.start + paired.map_or(0, |(at, _)| at)
    }
}

/// A text after its character filters.
pub struct Rewritten<'a> {
    original: &'a str,
    passes: Vec<Pass>,
    room: usize,
}

impl<'a> Rewritten<'a> {
    pub fn new<'f>(
        text: &'a str,
        filters: impl IntoIterator<Item = &'f Named<Arc<dyn CharFilter>>>,
        room: usize,
    ) -> Self {
        let mut rewritten = Self { original: text, passes: Vec::new(), room };
        for filter in filters {
            cancel::check();
            let mut room = rewritten.room;
            let pass = Pass::new(rewritten.text(), &*filter.part, &mut room);
            rewritten.room = room;
            rewritten.passes.extend(pass);
        }
        rewritten
    }

    /// Whether the filters were cut off for lack of room.
    pub fn is_full(&self) -> bool {
        self.room == 0
    }

    pub fn text(&self) -> &str {
        self.after(self.passes.len())
    }

    fn after(&self, passes: usize) -> &str {
        self.passes[..passes].last().map_or(self.original, |pass| &pass.text)
    }

    /// The offsets in the original of a span of [`Self::text`].
    pub fn original_span(&self, start: usize, end: usize) -> (usize, usize) {
        self.passes.iter().enumerate().rev().fold((start, end), |(start, end), (index, pass)| {
            let input = self.after(index);
            (pass.back(start, input), pass.back(end, input))
        })
    }
}

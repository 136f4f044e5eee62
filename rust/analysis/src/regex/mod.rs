//! Replacing and splitting by a regular expression as Java's `String` does, for ingest pipelines.
//!
//! A search calls [`cancel::check`] as it reads, so the caller can bound its time.

mod dialect;

use std::ops::Range;

use dialect::{Anchors, has_plain_ends};
use fancy_regex::{Captures, CompileError, Input};
use shoal_base::{ApiError, cancel};

use crate::error::Limit;
use crate::pattern::{Pattern, Piece, pieces};

/// The most that all the automata of one pattern take.
const MAX_COMPILED_BYTES: usize = 128 << 20;
/// The bytes of a pattern or a replacement.
const MAX_LENGTH: usize = 65_536;

#[derive(Debug, thiserror::Error)]
pub enum RegexError {
    #[error("{0}")]
    Syntax(String),
    #[error("it has a [$] that names no group of the pattern, or ends in a backslash")]
    Template,
    #[error("it is longer than {MAX_LENGTH} bytes")]
    TooLong,
    #[error("it is too large once compiled: use fewer repeats or smaller classes")]
    TooLarge,
    #[error("{}", Limit::Backtracking)]
    Backtracking,
}

impl ApiError for RegexError {
    fn kind(&self) -> &str {
        "illegal_argument_exception"
    }
}

pub struct Regex {
    plain: Pattern,
    /// The pattern for a text whose line ends need look-around, if it has anchors.
    exact: Option<Pattern>,
}

/// A replacement text, in which `$1` and `${name}` stand for groups.
pub struct Template(Vec<Piece>);

impl Regex {
    pub fn new(source: &str) -> Result<Self, RegexError> {
        check_length(source)?;
        let syntax = |problem: &dyn ToString| RegexError::Syntax(problem.to_string());
        let rewrite = |anchors| dialect::rewrite(source, anchors).map_err(|why| syntax(&why));
        let compile = |source: &str| {
            Pattern::new(source, false, true, MAX_COMPILED_BYTES).map_err(|why| match is_too_large(
                &why,
            ) {
                true => RegexError::TooLarge,
                false => syntax(&why),
            })
        };
        let (plain, exact) = (rewrite(Anchors::Plain)?, rewrite(Anchors::Exact)?);
        let exact = (exact != plain).then_some(&*exact);
        Ok(Self { plain: compile(&plain)?, exact: exact.map(compile).transpose()? })
    }

    pub fn template(&self, text: &str) -> Result<Template, RegexError> {
        check_length(text)?;
        pieces(text, &self.plain).map(Template).ok_or(RegexError::Template)
    }

    /// `text` with each match replaced, or `None` if that has more than `most` bytes.
    pub fn replace(
        &self,
        text: &str,
        template: &Template,
        most: usize,
    ) -> Result<Option<String>, RegexError> {
        let (mut out, mut copied) = (String::new(), 0);
        let mut push = |piece: &str| {
            cancel::check();
            (piece.len() <= most - out.len()).then(|| out.push_str(piece)).is_some()
        };
        for found in self.matches(&Checked(text)) {
            let (whole, groups) = found?;
            let fits = push(&text[copied..whole.start])
                && template.0.iter().all(|piece| match *piece {
                    Piece::Text(c) => push(c.encode_utf8(&mut [0; 4])),
                    Piece::Group(group) => push(&text[groups.get(group).unwrap_or_default()]),
                });
            if !fits {
                return Ok(None);
            }
            copied = whole.end;
        }
        Ok(push(&text[copied..]).then_some(out))
    }

    /// The parts of `text` between the matches, or `None` if there are more than `most`.
    pub fn split<'t>(
        &self,
        text: &'t str,
        most: usize,
    ) -> Result<Option<Vec<&'t str>>, RegexError> {
        let (mut parts, mut start) = (Vec::new(), 0);
        for found in self.matches(&Checked(text)) {
            let (whole, _) = found?;
            // An empty match at the start makes no empty part.
            if whole.end > 0 {
                parts.push(&text[std::mem::replace(&mut start, whole.end)..whole.start]);
            }
            if parts.len() >= most {
                return Ok(None);
            }
        }
        parts.push(&text[start..]);
        Ok(Some(parts))
    }

    /// Unlike the engine's own iterator, it finds an empty match right after another match.
    fn matches<'t>(
        &self,
        text: &'t Checked,
    ) -> impl Iterator<Item = Result<(Range<usize>, Captures<'t, Checked<'t>>), RegexError>> {
        let exact = self.exact.as_ref().filter(|_| !has_plain_ends(text.0));
        let (regex, mut next) = (&exact.unwrap_or(&self.plain).regex, Some(0));
        std::iter::from_fn(move || {
            let from = next.take()?;
            let Ok(groups) = regex.captures_from_pos(text, from).transpose()? else {
                return Some(Err(RegexError::Backtracking));
            };
            // With `\K` in a look-behind, a match can start before the search did.
            let Range { start, end } = groups.get(0)?;
            let whole = start.max(from)..end.max(from);
            next = match whole.is_empty() {
                true => text.0[whole.end..].chars().next().map(|c| whole.end + c.len_utf8()),
                false => Some(whole.end),
            };
            Some(Ok((whole, groups)))
        })
    }
}

fn check_length(text: &str) -> Result<(), RegexError> {
    if text.len() > MAX_LENGTH { Err(RegexError::TooLong) } else { Ok(()) }
}

fn is_too_large(error: &fancy_regex::Error) -> bool {
    let fancy_regex::Error::CompileError(error) = error else { return false };
    matches!(&**error, CompileError::InnerError(error) if error.size_limit().is_some())
}

/// A text that checks for cancellation whenever the engine reads it. The engine's own limit counts
/// steps back, and one step of a look-around can read the whole text.
struct Checked<'t>(&'t str);

impl Input for Checked<'_> {
    type Match<'t>
        = Range<usize>
    where
        Self: 't;

    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    fn as_bytes(&self) -> &[u8] {
        cancel::check();
        self.0.as_bytes()
    }

    fn is_char_boundary(&self, at: usize) -> bool {
        self.0.is_char_boundary(at)
    }

    fn is_ascii(&self) -> bool {
        self.0.is_ascii()
    }

    fn prev_codepoint_ix(&self, at: usize) -> usize {
        Input::prev_codepoint_ix(self.0, at)
    }

    fn make_match<'t>(&'t self, start: usize, end: usize) -> Self::Match<'t> {
        start..end
    }

    fn advance_position(&self, at: usize) -> usize {
        Input::advance_position(self.0, at)
    }
}

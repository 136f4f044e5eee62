//! The words that the segmenter passed over, and how each stands to the words that it chose.

use std::cmp::Reverse;
use std::ops::Range;

use super::Chinese;
use super::runs::{Script, for_each_part, runs, spelled_word};
use crate::unicode::{HAN, narrow};

/// The most runs of letters and of digits in an inner word: `mate60pro` is one of `mate60pro2`.
/// Longer ones would grow by the square of a hash's length, and are found by their characters.
const MAX_JOINED: usize = 3;

/// Where a word stands among the whole words of a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The segmenter chose it.
    Whole,
    /// A whole word is made of it and others: 人民 in 中华人民共和国, `mate` in `mate60`.
    Part,
    /// The word lies inside a whole word by chance, across the parts: 华人 in 中华人民共和国.
    Inside,
    /// The word lies across whole words by chance: 和服 in 产品和服务.
    Across,
}

impl Place {
    pub const INNER: [Self; 3] = [Self::Part, Self::Inside, Self::Across];

    /// The byte that ends a term in the field of inner words. It is stored, so it never changes.
    pub fn suffix(self) -> u8 {
        match self {
            Self::Whole => b'=',
            Self::Part => b'+',
            Self::Inside => b'-',
            Self::Across => b'/',
        }
    }
}

impl Chinese {
    /// Visits every word with its place, in order of start and then longest first, except that a
    /// whole word leads those that start in it. They all have its position.
    pub(crate) fn for_each_word(
        &self,
        text: &str,
        mut visit: impl FnMut(Range<usize>, Place, u32),
    ) {
        let candidates = self.candidates(text);
        let (mut rest, mut position) = (&candidates[..], 0);
        self.for_each_whole_word(text, |whole| {
            let count = rest.iter().take_while(|span| span.start < whole.end).count();
            let starting = rest.split_off(..count).unwrap_or_default();
            visit(whole.clone(), Place::Whole, position);
            let mut joints = None;
            for span in starting.iter().filter(|span| **span != whole) {
                let place = if span.start < whole.start || span.end > whole.end {
                    Place::Across
                } else if !text[span.start..].starts_with(|c| HAN.contains(c)) {
                    let is_point = |c| narrow(c) == '.';
                    let splits_number = text[whole.start..span.start].ends_with(is_point)
                        || text[span.end..whole.end].starts_with(is_point);
                    if splits_number { Place::Inside } else { Place::Part }
                } else if span.start == whole.start || span.end == whole.end {
                    Place::Part
                } else {
                    let joints = joints.get_or_insert_with(|| joints_of(&whole, starting));
                    let is_joint = |at: usize| joints[at - whole.start];
                    if is_joint(span.start) || is_joint(span.end) {
                        Place::Part
                    } else {
                        Place::Inside
                    }
                };
                visit(span.clone(), place, position);
            }
            position += 1;
        });
    }

    /// Every dictionary word of several characters, and the parts of each word of letters and digits.
    fn candidates(&self, text: &str) -> Vec<Range<usize>> {
        let (mut spans, mut pieces) = (Vec::with_capacity(text.len() / 6), Vec::new());
        for (script, run) in runs(text, 0..text.len()) {
            let (offset, run, first) = (run.start, &text[run], spans.len());
            if script == Script::Han {
                let words = self.dictionary.jieba().cut_all(run);
                let several = words.iter().filter(|word| word.end - word.start > 1);
                spans.extend(several.map(|word| offset + word.byte_start..offset + word.byte_end));
            } else {
                split_pieces(run, &mut pieces);
                if pieces.len() > MAX_JOINED {
                    spans.push(offset..offset + run.len());
                    for_each_part(run, |part| spans.push(offset + part.start..offset + part.end));
                }
                for (at, piece) in pieces.iter().enumerate() {
                    let lasts = pieces[at..].iter().take(MAX_JOINED);
                    spans.extend(lasts.map(|last| offset + piece.start..offset + last.end));
                }
            }
            spans[first..].sort_unstable_by_key(|span| (span.start, Reverse(span.end)));
        }
        let sorted = spans.len();
        spans.extend(self.dictionary.overlapping_mixed_words(text));
        if spans.len() > sorted {
            spans.sort_by_key(|span| (span.start, Reverse(span.end)));
        }
        spans.dedup();
        spans
    }

    /// Whether a text may hold `term` as a word in a place that [`Self::for_each_word`] leaves out.
    /// That is so of a Han word that the dictionary lacks, such as a name.
    pub(crate) fn may_pass_over(&self, term: &str) -> bool {
        if term.chars().all(|c| HAN.contains(c)) {
            return term.chars().count() > 1 && !self.dictionary.jieba().has_word(term);
        }
        if term.chars().any(|c| HAN.contains(c)) {
            return self.dictionary.mixed_words(term).first() != Some(&(0..term.len()));
        }
        let mut pieces = Vec::new();
        split_pieces(term, &mut pieces);
        pieces.len() > MAX_JOINED && spelled_word(term) == term
    }
}

/// For each byte of `whole`, whether shorter words lead there from its start or on to its end.
fn joints_of(whole: &Range<usize>, starting: &[Range<usize>]) -> Vec<bool> {
    let inside = starting.iter().filter(|span| whole.start <= span.start && span.end <= whole.end);
    let inside = inside.map(|span| (span.start - whole.start, span.end - whole.start));
    let (mut from_start, mut to_end) = (vec![false; whole.len() + 1], vec![false; whole.len() + 1]);
    (from_start[0], to_end[whole.len()]) = (true, true);
    inside.clone().for_each(|(start, end)| from_start[end] |= from_start[start]);
    inside.rev().for_each(|(start, end)| to_end[start] |= to_end[end]);
    from_start.iter().zip(to_end).map(|(forward, backward)| *forward || backward).collect()
}

/// The runs of letters and the runs of digits in a word, without its points.
fn split_pieces(word: &str, pieces: &mut Vec<Range<usize>>) {
    pieces.clear();
    let mut previous = None;
    for (at, c) in word.char_indices() {
        let is_digit = (narrow(c) != '.').then(|| c.is_numeric());
        match pieces.last_mut() {
            _ if is_digit.is_none() => {}
            Some(piece) if is_digit == previous => piece.end = at + c.len_utf8(),
            _ => pieces.push(at..at + c.len_utf8()),
        }
        previous = is_digit;
    }
}

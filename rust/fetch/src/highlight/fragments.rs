//! Cuts a value into fragments around its marks, and scores them.

use std::cell::OnceCell;
use std::ops::Range;

use foldhash::HashMap;
use shoal_base::cancel;

use super::boundaries::{Boundaries, back, forward};
use super::options::{Encoder, Scanner, Style};
use super::query_terms::Mark;

pub(super) struct Fragment<'a> {
    pub text: &'a str,
    pub bytes: Range<usize>,
    pub marks: &'a [Mark],
    /// The number of characters before the fragment, counting those of the field's earlier values.
    pub offset: usize,
}

/// `marks` are in order of their starts. A fragment grows to hold the whole of each of its marks.
pub(super) fn cut<'a>(
    text: &'a str,
    mut marks: &'a [Mark],
    mut offset: usize,
    whole: bool,
    style: &Style,
) -> Vec<Fragment<'a>> {
    let mut cutter =
        Cutter { text, style, sentences: OnceCell::new(), words: OnceCell::new(), window: 0..0 };
    let mut fragments = Vec::new();
    let mut previous = 0..0;
    while let Some(first) = marks.first() {
        cancel::check();
        let mut bytes =
            if whole { 0..text.len() } else { cutter.around(&first.bytes, previous.end) };
        bytes.start = bytes.start.clamp(previous.end, first.bytes.start);
        bytes.end = bytes.end.max(first.bytes.end);
        let mut held = 0;
        while let Some(mark) = marks.get(held).filter(|mark| mark.bytes.start < bytes.end) {
            bytes.end = bytes.end.max(mark.bytes.end);
            held += 1;
        }
        offset += text[previous.start..bytes.start].chars().count();
        fragments.push(Fragment { text, bytes: bytes.clone(), marks: &marks[..held], offset });
        (previous, marks) = (bytes, &marks[held..]);
    }
    fragments
}

/// The start of a value that has no marks, up to the end of a word.
pub(super) fn opening(text: &str, characters: usize) -> Fragment<'_> {
    let end = Boundaries::words(text).after(forward(text, 0, characters));
    Fragment { text, bytes: 0..end, marks: &[], offset: 0 }
}

struct Cutter<'a> {
    text: &'a str,
    style: &'a Style,
    sentences: OnceCell<Boundaries>,
    words: OnceCell<Boundaries>,
    /// The sentences that the last fragment was taken from.
    window: Range<usize>,
}

impl Cutter<'_> {
    fn words(&self) -> &Boundaries {
        self.words.get_or_init(|| Boundaries::words(self.text))
    }

    /// The fragment for a mark that lies after the last fragment, which ended at `taken`.
    fn around(&mut self, mark: &Range<usize>, taken: usize) -> Range<usize> {
        match self.style.scanner {
            Scanner::Word => self.words().floor(mark.start)..self.words().after(mark.start),
            Scanner::Sentence => self.sentences(mark.start, taken),
            Scanner::Chars => self.between_chars(mark),
        }
    }

    /// As many whole sentences as fit, or else the words that lead up to the mark and follow it.
    fn sentences(&mut self, at: usize, taken: usize) -> Range<usize> {
        let (text, size) = (self.text, self.style.fragment_size);
        let mut start = taken;
        if !self.window.contains(&at) {
            let sentences = self.sentences.get_or_init(|| Boundaries::sentences(text));
            start = sentences.floor(at);
            self.window =
                start..sentences.after(at).max(sentences.floor(forward(text, start, size)));
        }
        let end = self.window.end;
        if size == 0 || end <= forward(text, start, size) {
            return start..end;
        }
        let inside = forward(text, at, 1);
        let earliest = back(text, inside, size);
        if earliest > start {
            start = start.max(self.words().floor(earliest - 1));
        }
        start..end.min(self.words().after(forward(text, start, size).max(inside)))
    }

    /// `fragment_size` characters around the mark, widened to the nearest `boundary_chars`.
    fn between_chars(&self, mark: &Range<usize>) -> Range<usize> {
        let (text, style) = (self.text, self.style);
        let centred = style.fragment_size.saturating_sub(text[mark.clone()].chars().count()) / 2;
        let start = back(text, mark.start, style.fragment_offset.unwrap_or(centred));
        let end = forward(text, start, style.fragment_size).max(mark.end);
        let is_boundary = |c| style.boundary_chars.contains(c);
        let (from, to) = (
            back(text, start, style.boundary_max_scan),
            forward(text, end, style.boundary_max_scan),
        );
        let before = text[from..start].rmatch_indices(is_boundary).next();
        let before =
            before.map(|(at, boundary)| from + at + boundary.len()).or((from == 0).then_some(0));
        let after =
            text[end..to].find(is_boundary).map(|at| end + at).or((to == text.len()).then_some(to));
        before.unwrap_or(start)..after.unwrap_or(end)
    }
}

/// How often each term is marked.
fn frequencies<'a>(marks: impl Iterator<Item = &'a Mark>) -> HashMap<usize, f64> {
    let mut counts = HashMap::default();
    marks.for_each(|mark| *counts.entry(mark.term).or_default() += 1.0);
    counts
}

/// BM25, with the field as the collection and its fragments as the documents. Earlier fragments
/// get a slight advantage. `length` is that of the field, in characters.
pub(super) fn scores(fragments: &[Fragment], length: usize) -> Vec<f32> {
    const TYPICAL_SENTENCE: f64 = 87.0;
    let (k1, b) = (1.2, 0.75);
    let in_field = frequencies(fragments.iter().flat_map(|fragment| fragment.marks));
    let sentences = 1.0 + length as f64 / TYPICAL_SENTENCE;
    let score = |fragment: &Fragment| {
        let length = fragment.text[fragment.bytes.clone()].chars().count() as f64;
        let norm = k1 * (1.0 - b + b * length / TYPICAL_SENTENCE);
        let terms = frequencies(fragment.marks.iter()).into_iter().map(|(term, freq)| {
            freq / (freq + norm) * (1.0 + (sentences + 0.5) / (in_field[&term] + 0.5)).ln()
        });
        (terms.sum::<f64>() * (1.0 + 1.0 / (TYPICAL_SENTENCE + fragment.offset as f64).ln())) as f32
    };
    fragments.iter().map(score).collect()
}

impl Fragment<'_> {
    /// The text with its tags. Marks that overlap share one pair.
    pub fn render(&self, style: &Style) -> String {
        let mut shown = String::with_capacity(self.bytes.len() + 16 * self.marks.len());
        let (mut at, encoder) = (self.bytes.start, style.encoder());
        let mut marks = self.marks.iter().peekable();
        while let Some(Mark { bytes, part, .. }) = marks.next() {
            cancel::check();
            let mut end = bytes.end;
            while let Some(next) = marks.next_if(|next| next.bytes.start < end) {
                end = end.max(next.bytes.end);
            }
            let tag = if style.rotate_tags { *part } else { 0 };
            encode(&self.text[at..bytes.start], encoder, &mut shown);
            shown += &style.pre_tags[tag % style.pre_tags.len()];
            encode(&self.text[bytes.start..end], encoder, &mut shown);
            shown += &style.post_tags[tag % style.post_tags.len()];
            at = end;
        }
        encode(&self.text[at..self.bytes.end], encoder, &mut shown);
        shown.trim_matches(|c| c <= ' ').into()
    }
}

fn encode(text: &str, encoder: Encoder, shown: &mut String) {
    if encoder == Encoder::Nothing {
        return shown.push_str(text);
    }
    for c in text.chars() {
        match (c, encoder) {
            ('&', _) => shown.push_str("&amp;"),
            ('<', _) => shown.push_str("&lt;"),
            ('>', _) => shown.push_str("&gt;"),
            ('"', Encoder::Html) => shown.push_str("&quot;"),
            ('\'', Encoder::Html) => shown.push_str("&#x27;"),
            ('/', Encoder::Html) => shown.push_str("&#x2F;"),
            _ => shown.push(c),
        }
    }
}

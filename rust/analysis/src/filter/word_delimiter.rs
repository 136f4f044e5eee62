//! The `word_delimiter_graph` filter: splits tokens at punctuation, case changes and digits, and
//! can join the parts again.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::StreamFilter;
use crate::budget::TOKEN;
use crate::error::Result;
use crate::options::{PartOptions, split_rule};
use crate::stream::Stream;
use crate::token::Token;
use crate::unicode::char_sets;

const DELIMITER: u8 = 0;
const LOWER: u8 = 1;
const UPPER: u8 = 2;
const DIGIT: u8 = 4;
const ALPHA: u8 = LOWER | UPPER;

char_sets! {
    LOWERS = r"\p{Ll}";
    UPPERS = r"\p{Lu}";
    CASELESS = r"[\p{L}\p{M}]";
    NUMBERS = r"\p{N}";
}

pub struct WordDelimiter {
    /// The classes whose parts become tokens, and those whose neighbouring parts are joined.
    generated: u8,
    catenated: u8,
    catenate_all: bool,
    preserve_original: bool,
    split_on_case_change: bool,
    split_on_numerics: bool,
    stem_english_possessive: bool,
    adjust_offsets: bool,
    ignore_keywords: bool,
    protected: HashSet<String>,
    classes: HashMap<char, u8>,
}

/// A token to be: which parts it joins, and between which nodes it runs.
struct Edge {
    parts: Range<usize>,
    nodes: Range<u32>,
}

impl WordDelimiter {
    pub fn new(options: &mut PartOptions) -> Result<Self> {
        let mut classes = HashMap::default();
        for rule in options.list("type_table")?.unwrap_or_default() {
            let (c, class) = class_rule(&rule).ok_or_else(|| {
                options.invalid(format!(
                    "[{rule}] must map one character to LOWER, UPPER, ALPHA, DIGIT, ALPHANUM or \
                     SUBWORD_DELIM"
                ))
            })?;
            classes.insert(c, class);
        }
        let mut mask = |words: &str, numbers: &str, default: bool| -> Result<u8> {
            let (words, numbers) = (options.flag(words, default)?, options.flag(numbers, default)?);
            Ok(u8::from(words) * ALPHA + u8::from(numbers) * DIGIT)
        };
        Ok(Self {
            generated: mask("generate_word_parts", "generate_number_parts", true)?,
            catenated: mask("catenate_words", "catenate_numbers", false)?,
            catenate_all: options.flag("catenate_all", false)?,
            preserve_original: options.flag("preserve_original", false)?,
            split_on_case_change: options.flag("split_on_case_change", true)?,
            split_on_numerics: options.flag("split_on_numerics", true)?,
            stem_english_possessive: options.flag("stem_english_possessive", true)?,
            adjust_offsets: options.flag("adjust_offsets", true)?,
            ignore_keywords: options.flag("ignore_keywords", false)?,
            protected: options.list("protected_words")?.into_iter().flatten().collect(),
            classes,
        })
    }

    fn class(&self, c: char) -> u8 {
        match self.classes.get(&c) {
            Some(&class) => class,
            // Lucene sees only the halves of such a character, and never splits at those.
            None if c.len_utf16() == 2 => ALPHA | DIGIT,
            None if LOWERS.contains(c) => LOWER,
            None if UPPERS.contains(c) => UPPER,
            None if CASELESS.contains(c) => ALPHA,
            None if NUMBERS.contains(c) => DIGIT,
            None => DELIMITER,
        }
    }

    fn joins(&self, before: u8, after: u8) -> bool {
        if after == DELIMITER || before & after != 0 {
            after != DELIMITER
        } else if before & ALPHA != 0 && after & ALPHA != 0 {
            !self.split_on_case_change || before & UPPER != 0
        } else {
            !self.split_on_numerics
        }
    }

    /// The parts of a word, as ranges of its characters, each with the class of its first.
    fn parts(&self, chars: &[char]) -> Vec<(Range<usize>, u8)> {
        let class = |at: usize| chars.get(at).map_or(DELIMITER, |&c| self.class(c));
        let (mut parts, mut end) = (Vec::new(), 0);
        while let Some(start) = (end..chars.len()).find(|&at| class(at) != DELIMITER) {
            end = start + 1;
            while self.joins(class(end - 1), class(end)) {
                end += 1;
            }
            let first = class(start);
            parts.push((start..end, if first & ALPHA != 0 { first | ALPHA } else { first }));
            if self.stem_english_possessive
                && matches!(chars[end..], ['\'', 's' | 'S', ..])
                && class(end - 1) & ALPHA != 0
                && class(end + 2) == DELIMITER
            {
                end += 2;
            }
        }
        parts
    }

    /// The tokens that parts of these classes give, and how many positions they take.
    fn edges(&self, classes: &[u8]) -> (Vec<Edge>, u32) {
        if classes.len() == 1 {
            return (vec![Edge { parts: 0..1, nodes: 0..1 }], 1);
        }
        let (mut edges, mut node, mut next, mut joined) = (Vec::new(), 0, 0, 0);
        while let Some(&class) = classes.get(next) {
            let alike = || classes[next..].iter().take_while(|&&other| other & class != 0).count();
            let catenates = class & self.catenated != 0;
            let (run, from) = (next..next + if catenates { alike() } else { 1 }, node);
            next = run.end;
            for part in run.clone().filter(|&part| classes[part] & self.generated != 0) {
                edges.push(Edge { parts: part..part + 1, nodes: node..node + 1 });
                node += 1;
            }
            if catenates {
                joined = run.len();
                node = node.max(from + 1);
                if run.len() > 1 || class & self.generated == 0 {
                    edges.push(Edge { parts: run, nodes: from..node });
                }
            }
        }
        if self.catenate_all && classes.len() > joined {
            node = node.max(1);
            edges.push(Edge { parts: 0..classes.len(), nodes: 0..node });
        }
        edges.sort_by_key(|edge| (edge.parts.start, Reverse(edge.parts.end)));
        (edges, node)
    }

    /// Writes what `token` turns into from `position` on, and returns how many positions it takes.
    fn split(&self, token: Token, position: u32, source: &str, output: &mut Vec<Token>) -> u32 {
        let chars: Vec<char> = token.text.chars().collect();
        let (spans, classes): (Vec<_>, Vec<_>) = self.parts(&chars).into_iter().unzip();
        if spans.first() == Some(&(0..chars.len()))
            || self.protected.contains(&token.text)
            || self.ignore_keywords && token.keyword
        {
            output.push(Token { position, ..token });
            return 1;
        }
        let (edges, nodes) = self.edges(&classes);
        let offsets = token.char_offsets(source).filter(|_| self.adjust_offsets);
        if self.preserve_original {
            output.push(Token { position, position_length: nodes.max(1), ..token.clone() });
        }
        for Edge { parts, nodes } in edges {
            let spans = &spans[parts];
            let (start, end) = offsets.as_ref().map_or((token.start, token.end), |offsets| {
                (offsets[spans[0].start], offsets[spans[spans.len() - 1].end])
            });
            output.push(Token {
                text: spans.iter().flat_map(|span| &chars[span.clone()]).collect(),
                position: position + nodes.start,
                position_length: nodes.end - nodes.start,
                start,
                end,
                ..token
            });
        }
        nodes.max(1)
    }
}

impl StreamFilter for WordDelimiter {
    fn growth(&self) -> f64 {
        4.0 * TOKEN as f64
    }

    fn apply(&self, stream: &mut Stream, source: &str) {
        stream.renumber(|tokens, stream| {
            for (step, token) in tokens {
                if !stream.could_split(&token.text) {
                    return;
                }
                let position = (stream.positions + step).saturating_sub(1);
                stream.positions =
                    position + self.split(token, position, source, &mut stream.tokens);
            }
        });
    }

    fn makes_graphs(&self) -> bool {
        true
    }
}

fn class_rule(rule: &str) -> Option<(char, u8)> {
    let (character, name) = split_rule(rule)?;
    let class = match name.as_str() {
        "LOWER" => LOWER,
        "UPPER" => UPPER,
        "ALPHA" => ALPHA,
        "DIGIT" => DIGIT,
        "ALPHANUM" => ALPHA | DIGIT,
        "SUBWORD_DELIM" => DELIMITER,
        _ => return None,
    };
    Some((character.parse().ok()?, class))
}

//! Regular expressions in Java's syntax, which is what analysis settings are written in.

use fancy_regex::{Captures, Expr, Regex, RegexBuilder};

use crate::budget::BUDGET;
use crate::error::{Limit, Result};
use crate::options::PartOptions;

/// Only look-around and back references backtrack. A text that needs more steps is refused.
const BACKTRACK_LIMIT: usize = 20_000_000;

/// The largest size of one compiled regular expression.
pub const MAX_REGEX_BYTES: usize = 1 << 20;
/// The most regular expressions in the analysis settings of an index, and again in its dynamic
/// templates.
pub const MAX_REGEXES: usize = 256;

pub struct Pattern {
    pub regex: Regex,
    /// Whether [`Self::check`] can fail.
    pub has_limit: bool,
}

impl Pattern {
    /// Compiles `source` under the `flags` option, as in `CASE_INSENSITIVE|COMMENTS`.
    pub fn with_flags(source: &str, options: &mut PartOptions) -> Result<Self> {
        let (mut source, mut inline, mut unicode) = (source.to_owned(), String::new(), false);
        let mut unix_lines = false;
        let flags = options.string("flags")?.unwrap_or_default().to_uppercase();
        for flag in flags.split('|').map(str::trim) {
            match flag {
                "CASE_INSENSITIVE" => inline.push_str("(?i)"),
                "MULTILINE" => inline.push_str("(?m)"),
                "DOTALL" => inline.push_str("(?s)"),
                "COMMENTS" => inline.push_str("(?x)"),
                "LITERAL" => source = fancy_regex::escape(&source).into_owned(),
                "UNICODE_CHARACTER_CLASS" | "UNICODE_CHAR_CLASS" => unicode = true,
                "UNIX_LINES" => unix_lines = true,
                // Case always covers all of Unicode.
                "" | "UNICODE_CASE" => {}
                _ => return Err(options.invalid(format!("the flag [{flag}] is not supported"))),
            }
        }
        Self::build(&(inline + &source), unicode, unix_lines, options)
    }

    pub fn compile(source: &str, options: &PartOptions) -> Result<Self> {
        Self::build(source, false, false, options)
    }

    fn build(source: &str, unicode: bool, unix_lines: bool, options: &PartOptions) -> Result<Self> {
        Self::new(source, unicode, options.version > 1 && !unix_lines, usize::MAX)
            .map_err(|error| options.invalid(format!("[{source}] is not a pattern: {error}")))
    }

    /// With `crlf`, a carriage return ends a line too. A pattern that backtracks has an automaton for
    /// each stretch between its groups, escapes and alternatives, and these share `most_bytes`.
    pub fn new(
        source: &str,
        unicode: bool,
        crlf: bool,
        most_bytes: usize,
    ) -> Result<Self, Box<fancy_regex::Error>> {
        let translated = translate(&source.replace("(?U)", ""), unicode || source.contains("(?U)"));
        let mut builder = RegexBuilder::new(&translated);
        let has_limit = Self::backtracks(&translated);
        let marks = if has_limit { source.matches(['(', '\\', '|', '+']).count() } else { 0 };
        let each = MAX_REGEX_BYTES.min(most_bytes / (marks + 1));
        builder.crlf(crlf).backtrack_limit(BACKTRACK_LIMIT).delegate_size_limit(each);
        Ok(Self { regex: builder.build()?, has_limit })
    }

    /// How many groups it has, with the whole match as group 0.
    pub fn groups(&self) -> usize {
        self.regex.captures_len()
    }

    /// If so, a group may hold any part of the text, however short the match.
    pub fn may_look_around(&self) -> bool {
        ["(?=", "(?<="].iter().any(|opening| self.regex.as_str().contains(opening))
    }

    /// Whether a search can run out of steps. Plain regular expressions run on an automaton.
    fn backtracks(source: &str) -> bool {
        let is_regular = |expr: &Expr| {
            matches!(
                expr,
                Expr::Empty
                    | Expr::Any { .. }
                    | Expr::Literal { .. }
                    | Expr::Delegate { .. }
                    | Expr::Concat(_)
                    | Expr::Alt(_)
                    | Expr::Group(_)
                    | Expr::Repeat { .. }
            ) || matches!(expr, Expr::Assertion(_) if !source.contains(r"\Z"))
        };
        !Expr::parse_tree(source)
            .is_ok_and(|tree| !tree.expr.has_descendant_or_self(|expr| !is_regular(expr)))
    }

    /// Fails if the other methods would give up before their first `count` matches in `text`.
    pub fn check(&self, text: &str, count: usize) -> Result<(), Limit> {
        let mut searches = self.regex.captures_iter(text).take(count);
        if searches.all(|found| found.is_ok()) { Ok(()) } else { Err(Limit::Backtracking) }
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text).unwrap_or(false)
    }

    pub fn matches<'t>(&self, text: &'t str) -> impl Iterator<Item = Captures<'t, str>> {
        self.regex.captures_iter(text).map_while(|found| found.ok())
    }
}

/// Rewrites what Java reads differently: its shorthand and POSIX classes are ASCII by default.
fn translate(source: &str, unicode: bool) -> String {
    let mut translated = String::new();
    let mut rest = source;
    while let Some((before, after)) = rest.split_once('\\') {
        translated.push_str(before);
        let mut chars = after.chars();
        let Some(escaped) = chars.next() else { return translated + "\\" };
        rest = chars.as_str();
        let not = if escaped.is_ascii_uppercase() { "^" } else { "" };
        let braced = rest.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        translated += &match (escaped, braced) {
            ('w' | 'W', _) if !unicode => format!("[{not}0-9A-Za-z_]"),
            ('d' | 'D', _) if !unicode => format!("[{not}0-9]"),
            ('s' | 'S', _) if !unicode => format!(r"[{not}\x20\x09-\x0D]"),
            ('h' | 'H', _) => format!(r"[{not}\x09\p{{Zs}}]"),
            ('<' | '>', _) => escaped.to_string(),
            ('Q', _) => {
                let (literal, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
                rest = after;
                fancy_regex::escape(literal).into_owned()
            }
            ('p' | 'P', Some((name, after))) => {
                rest = after;
                match name {
                    "Lower" | "Upper" | "Alpha" | "Digit" | "Alnum" | "Punct" | "Graph"
                    | "Print" | "Blank" | "Cntrl" | "XDigit" | "Space"
                        if !unicode =>
                    {
                        format!("[[:{not}{}:]]", name.to_lowercase())
                    }
                    _ => format!(r"\{escaped}{{{}}}", name.trim_start_matches("Is")),
                }
            }
            _ => format!(r"\{escaped}"),
        };
    }
    translated + rest
}

pub enum Piece {
    Text(char),
    Group(usize),
}

/// The `pattern`, `flags` and `replacement` options that both `pattern_replace` filters take.
pub struct Replacement {
    pub pattern: Pattern,
    pieces: Vec<Piece>,
    /// See [`crate::budget`].
    pub growth: f64,
}

impl Replacement {
    pub fn new(options: &mut PartOptions) -> Result<Self> {
        let source = options.string("pattern")?.ok_or_else(|| options.missing("pattern"))?;
        let pattern = Pattern::with_flags(&source, options)?;
        let template = options.string("replacement")?.unwrap_or_default();
        let pieces = pieces(&template, &pattern).ok_or_else(|| {
            options.invalid(format!(
                "[{template}] has a [$] that names no group of the pattern, or ends in a backslash"
            ))
        })?;
        let repeats = pieces.iter().any(|piece| matches!(piece, Piece::Group(_)));
        let growth = if repeats && pattern.may_look_around() {
            f64::INFINITY
        } else {
            1.0 + 2.0 * template.len() as f64
        };
        Ok(Self { pattern, pieces, growth })
    }

    pub fn expand(&self, found: &Captures<str>, output: &mut String) {
        for piece in &self.pieces {
            if output.len() > BUDGET {
                break;
            }
            match *piece {
                Piece::Text(c) => output.push(c),
                Piece::Group(group) => output.push_str(found.get(group).map_or("", |m| m.as_str())),
            }
        }
    }
}

pub fn pieces(template: &str, pattern: &Pattern) -> Option<Vec<Piece>> {
    let mut pieces = Vec::new();
    let mut chars = template.chars().peekable();
    while let Some(c) = chars.next() {
        pieces.push(match c {
            '\\' => Piece::Text(chars.next()?),
            '$' if chars.next_if_eq(&'{').is_some() => {
                let name: String = chars.by_ref().take_while(|&c| c != '}').collect();
                Piece::Group(pattern.regex.capture_names().position(|other| other == Some(&name))?)
            }
            '$' => {
                // Takes digits for as long as they name a group.
                let mut group = None;
                while let Some(digit) = chars.peek().and_then(|c| c.to_digit(10))
                    && let longer = group.unwrap_or(0) * 10 + digit as usize
                    && longer < pattern.groups()
                {
                    group = Some(longer);
                    chars.next();
                }
                Piece::Group(group?)
            }
            _ => Piece::Text(c),
        });
    }
    Some(pieces)
}

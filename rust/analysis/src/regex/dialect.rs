//! Java's meaning of line ends and word boundaries, in the syntax of the engine.
//!
//! Analysis does without this step, since what its patterns mean is fixed by the indices they made.

/// What ends a line in Java, as the inside of a class.
const BREAKS: &str = r"\n\r\x{85}\x{2028}\x{2029}";
const NOT_WITHIN_CRLF: &str = r"(?!(?<=\r)\n)";

/// How `^`, `$` and `\Z` are written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Anchors {
    /// As the engine's own, which need no backtracking. They serve where [`has_plain_ends`].
    Plain,
    /// By look-around, which serves any text.
    Exact,
}

/// Whether the engine's own anchors match in `text` just where Java's do.
pub(super) fn has_plain_ends(text: &str) -> bool {
    text.ends_with(|last| last != '\n' && last != '\r')
        && (text.is_ascii() || !text.contains(['\u{85}', '\u{2028}', '\u{2029}']))
}

/// The flags that change how a pattern is read here.
#[derive(Clone, Copy, Default)]
struct Flags {
    dot_all: bool,
    multi_line: bool,
    comments: bool,
}

impl Flags {
    /// `letters` are as in `(?im-s)`.
    fn set(&mut self, letters: &str) {
        let (on, off) = letters.split_once('-').unwrap_or((letters, ""));
        let Self { dot_all, multi_line, comments } = self;
        for (letter, flag) in [('s', dot_all), ('m', multi_line), ('x', comments)] {
            *flag = (*flag || on.contains(letter)) && !off.contains(letter);
        }
    }
}

pub(super) fn rewrite(source: &str, anchors: Anchors) -> Result<String, &'static str> {
    let (mut out, mut rest, mut classes) = (String::new(), source, 0);
    let (mut flags, mut outer) = (Flags::default(), Vec::new());
    let ascii_words = !source.contains("(?U)");
    while !rest.is_empty() {
        let token;
        (token, rest) = rest.split_at(token_length(rest, flags.comments && classes == 0));
        match token {
            r"\v" => out += &format!(r"[\x0B\x0C{BREAKS}]"),
            r"\V" => out += &format!(r"[^\x0B\x0C{BREAKS}]"),
            _ if token.starts_with(r"\0") => {
                let code = u8::from_str_radix(&token[2..], 8);
                out +=
                    &format!(r"\x{{{:x}}}", code.map_err(|_| r"\0 needs octal digits after it")?);
            }
            _ if token.starts_with('[') || token == "]" && classes > 0 => {
                classes += if token == "]" { -1 } else { 1 };
                out += token;
            }
            _ if classes > 0 => out += token,
            _ if token.starts_with('(') => {
                outer.extend((!token.ends_with(')')).then_some(flags));
                flags.set(token);
                out += token;
            }
            ")" => {
                flags = outer.pop().unwrap_or(flags);
                out += token;
            }
            "{" if rest.starts_with(',') => {
                return Err("a repeat needs its least count, as in {0,2}");
            }
            "." if !flags.dot_all => out += &format!("[^{BREAKS}]"),
            r"\b" if ascii_words => out += r"(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))",
            r"\B" if ascii_words => out += r"(?:(?<=\w)(?=\w)|(?<!\w)(?!\w))",
            r"\Z" if anchors == Anchors::Plain => out += r"\z",
            _ if anchors == Anchors::Plain => out += token,
            "^" if flags.multi_line => {
                out += &format!(r"(?:(?<![^{BREAKS}]){NOT_WITHIN_CRLF}(?!\z))")
            }
            "$" if flags.multi_line => out += &format!("(?:(?![^{BREAKS}]){NOT_WITHIN_CRLF})"),
            "$" | r"\Z" => out += &format!(r"(?:(?=(?:\r\n|[{BREAKS}])?\z){NOT_WITHIN_CRLF})"),
            _ => out += token,
        }
    }
    Ok(out)
}

/// The bytes of the first token: an escape, a quotation, a comment, the opening of a class or of a
/// group with flags, or else a character.
fn token_length(text: &str, comments: bool) -> usize {
    let run = |from: usize, most: usize, accepts: fn(&u8) -> bool| {
        from + text.bytes().skip(from).take(most).take_while(accepts).count()
    };
    let characters = |count: usize| text.chars().take(count).map(char::len_utf8).sum();
    match text.as_bytes() {
        [b'\\', b'Q', ..] => text.find(r"\E").map_or(text.len(), |end| end + 2),
        [b'\\', b'0', first, ..] => {
            run(2, if *first <= b'3' { 3 } else { 2 }, |digit| (b'0'..=b'7').contains(digit))
        }
        [b'\\', ..] => characters(2),
        [b'#', ..] if comments => text.find('\n').unwrap_or(text.len()),
        [b'[', b'^', b']', ..] => 3,
        [b'[', b'^' | b']', ..] => 2,
        [b'(', b'?', ..] => {
            let end = run(2, usize::MAX, |&letter| letter.is_ascii_alphabetic() || letter == b'-');
            if text[end..].starts_with([':', ')']) { end + 1 } else { 1 }
        }
        _ => characters(1),
    }
}

//! The `lowercase` and `uppercase` filters.

use super::TermFilter;
use crate::error::Result;
use crate::options::PartOptions;
use crate::token::Token;
use crate::unicode::{lowercase, make_lowercase, map_chars};

pub enum Lowercase {
    Plain,
    Greek,
    Irish,
    Turkish,
}

impl Lowercase {
    pub fn new(options: &mut PartOptions) -> Result<Self> {
        match options.string("language")?.map(|name| name.to_lowercase()).as_deref() {
            None => Ok(Self::Plain),
            Some("greek") => Ok(Self::Greek),
            Some("irish") => Ok(Self::Irish),
            Some("turkish") => Ok(Self::Turkish),
            Some(other) => {
                Err(options
                    .invalid(format!("[language] is greek, irish or turkish, not [{other}]")))
            }
        }
    }
}

impl TermFilter for Lowercase {
    fn keeps(&self, token: &mut Token) -> bool {
        let text = &mut token.text;
        match self {
            Self::Plain => {}
            Self::Greek => map_chars(text, |c| without_greek_accent(lowercase(c))),
            Self::Irish => {
                let is_vowel = |c| "AEIOUÁÉÍÓÚ".contains(c);
                if text.strip_prefix(['n', 't']).is_some_and(|rest| rest.starts_with(is_vowel)) {
                    text.insert(1, '-');
                }
            }
            Self::Turkish => *text = text.replace("I\u{307}", "i").replace('I', "ı"),
        }
        make_lowercase(text);
        true
    }

    fn normalizes(&self) -> bool {
        true
    }

    fn may_rewrite_to(&self, _: &str) -> bool {
        matches!(self, Self::Greek)
    }

    fn is_plain_lowercase(&self) -> bool {
        matches!(self, Self::Plain)
    }
}

fn without_greek_accent(c: char) -> char {
    match c {
        'ς' => 'σ',
        'ά' => 'α',
        'έ' => 'ε',
        'ή' => 'η',
        'ί' | 'ϊ' | 'ΐ' => 'ι',
        'ύ' | 'ϋ' | 'ΰ' => 'υ',
        'ό' => 'ο',
        'ώ' => 'ω',
        _ => c,
    }
}

pub struct Uppercase;

impl TermFilter for Uppercase {
    fn keeps(&self, token: &mut Token) -> bool {
        map_chars(&mut token.text, |c| {
            let mut upper = c.to_uppercase();
            match (upper.next(), upper.next(), c as u32) {
                (Some(only), None, _) => only,
                // Greek with a subscript iota has a one-character capital as well as a longer one.
                (.., code @ 0x1F80..=0x1FAF) => char::from_u32(code | 8).unwrap_or(c),
                (.., code @ (0x1FB3 | 0x1FC3 | 0x1FF3)) => char::from_u32(code + 9).unwrap_or(c),
                _ => c,
            }
        });
        true
    }

    fn normalizes(&self) -> bool {
        true
    }
}

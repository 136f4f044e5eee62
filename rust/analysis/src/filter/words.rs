//! Filters that look each token up in a list: `stop` and `keyword_marker`.

use foldhash::HashSet;

use super::{Filter, StreamFilter, TermFilter, stop_lists};
use crate::error::Result;
use crate::options::PartOptions;
use crate::pattern::Pattern;
use crate::stream::Stream;
use crate::token::Token;
use crate::unicode::make_lowercase;

struct Words {
    words: HashSet<String>,
    ignore_case: bool,
}

impl Words {
    fn new(mut words: Vec<String>, options: &mut PartOptions) -> Result<Self> {
        let ignore_case = options.flag("ignore_case", false)?;
        if ignore_case {
            words.iter_mut().for_each(make_lowercase);
        }
        Ok(Self { words: words.into_iter().collect(), ignore_case })
    }

    fn contains(&self, term: &str) -> bool {
        if !self.ignore_case {
            return self.words.contains(term);
        }
        let mut term = term.to_owned();
        make_lowercase(&mut term);
        self.words.contains(&term)
    }
}

pub fn stop(options: &mut PartOptions) -> Result<Filter> {
    let mut words = Vec::new();
    for word in options.list("stopwords")?.unwrap_or_else(|| vec!["_english_".into()]) {
        match word.strip_prefix('_').and_then(|name| name.strip_suffix('_')) {
            Some(name) if !name.is_empty() && name.bytes().all(|b| b.is_ascii_lowercase()) => {
                let list = stop_lists::find(name).ok_or_else(|| {
                    let names = stop_lists::names();
                    options
                        .invalid(format!("give the words of [{word}] inline: built in are {names}"))
                })?;
                words.extend(list.into_iter().map(String::from));
            }
            _ => words.push(word),
        }
    }
    let words = Words::new(words, options)?;
    let remove_trailing = options.flag("remove_trailing", true)?;
    let updateable = options.flag("updateable", false)?;
    let stop = Stop { words, remove_trailing, updateable };
    Ok(if remove_trailing && !updateable { Filter::term(stop) } else { Filter::stream(stop) })
}

struct Stop {
    words: Words,
    remove_trailing: bool,
    updateable: bool,
}

impl TermFilter for Stop {
    fn may_rewrite_to(&self, _: &str) -> bool {
        false
    }

    fn keeps(&self, token: &mut Token) -> bool {
        !self.words.contains(&token.text)
    }
}

impl StreamFilter for Stop {
    fn may_rewrite_to(&self, _: &str) -> bool {
        false
    }

    fn apply(&self, stream: &mut Stream, source: &str) {
        // A word that ends the text may be the start of a longer one that is still being typed.
        let unfinished =
            stream.tokens.pop_if(|last| !self.remove_trailing && last.end == source.len());
        stream.tokens.retain_mut(|token| self.keeps(token));
        stream.tokens.extend(unfinished.map(|mut last| {
            last.keyword |= self.words.contains(&last.text);
            last
        }));
    }

    fn is_updateable(&self) -> bool {
        self.updateable
    }
}

pub struct KeywordMarker {
    words: Words,
    pattern: Option<Pattern>,
}

impl KeywordMarker {
    pub fn new(options: &mut PartOptions) -> Result<Self> {
        let (words, pattern) =
            match (options.list("keywords")?, options.string("keywords_pattern")?) {
                (Some(words), None) => (words, None),
                (None, Some(pattern)) => {
                    (Vec::new(), Some(Pattern::compile(&format!(r"\A(?:{pattern})\z"), options)?))
                }
                _ => return Err(options.invalid("give either [keywords] or [keywords_pattern]")),
            };
        Ok(Self { words: Words::new(words, options)?, pattern })
    }
}

impl TermFilter for KeywordMarker {
    fn may_rewrite_to(&self, _: &str) -> bool {
        false
    }

    fn pattern(&self) -> Option<(&Pattern, usize)> {
        self.pattern.as_ref().map(|pattern| (pattern, 1))
    }

    fn uses_keywords(&self) -> bool {
        true
    }

    fn keeps(&self, token: &mut Token) -> bool {
        token.keyword |= match &self.pattern {
            Some(pattern) => pattern.is_match(&token.text),
            None => self.words.contains(&token.text),
        };
        true
    }
}

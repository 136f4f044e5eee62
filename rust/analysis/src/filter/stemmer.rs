//! The `stemmer`, `snowball` and `porter_stem` filters.

use std::borrow::Cow;

use super::{TermFilter, porter};
use crate::error::Result;
use crate::options::PartOptions;
use crate::token::Token;

/// The languages for which Elasticsearch's `stemmer` is the Snowball algorithm of that name.
const SNOWBALL_LANGUAGES: &str = "armenian basque catalan danish dutch estonian finnish french \
    german hungarian irish italian lithuanian lovins norwegian portuguese romanian russian \
    serbian spanish swedish turkish";

pub enum Stemmer {
    Porter,
    Possessive,
    Plural,
    Snowball(frostem::Stemmer),
}

impl Stemmer {
    pub fn by_language(options: &mut PartOptions) -> Result<Self> {
        let language = language(options)?;
        match language.as_str() {
            "english" | "porter" => Ok(Self::Porter),
            "possessive_english" => Ok(Self::Possessive),
            "minimal_english" => Ok(Self::Plural),
            "porter2" => Self::algorithm("english", options),
            "dutch_kp" => Self::algorithm("kp", options),
            name if SNOWBALL_LANGUAGES.split(' ').any(|known| known == name) => {
                Self::algorithm(name, options)
            }
            _ => Err(options.invalid(format!(
                "there is no stemmer for [{language}]; there are english, porter, porter2, \
                 minimal_english, possessive_english, dutch_kp, {}",
                SNOWBALL_LANGUAGES.replace(' ', ", ")
            ))),
        }
    }

    pub fn snowball(options: &mut PartOptions) -> Result<Self> {
        Self::algorithm(&language(options)?, options)
    }

    fn algorithm(language: &str, options: &PartOptions) -> Result<Self> {
        // Snowball 3 renamed these, and merged the two German ones.
        let name = match language {
            "dutch" => "dutch_porter",
            "kp" => "dutch",
            "german2" => "german",
            other => other,
        };
        frostem::Stemmer::try_from_name(name)
            .map(Self::Snowball)
            .map_err(|_| options.invalid(format!("there is no Snowball stemmer for [{language}]")))
    }
}

fn language(options: &mut PartOptions) -> Result<String> {
    match (options.string("language")?, options.string("name")?) {
        (Some(_), Some(_)) => Err(options.invalid("give [language] or [name], not both")),
        (language, name) => Ok(language.or(name).map_or("english".into(), |l| l.to_lowercase())),
    }
}

impl TermFilter for Stemmer {
    fn uses_keywords(&self) -> bool {
        !matches!(self, Self::Possessive)
    }

    fn keeps(&self, token: &mut Token) -> bool {
        let word = &mut token.text;
        match self {
            Self::Possessive => {
                let rest = word.strip_suffix(['s', 'S']);
                if let Some(owner) = rest.and_then(|rest| rest.strip_suffix(['\'', '’', '＇'])) {
                    word.truncate(owner.len());
                }
            }
            _ if token.keyword => {}
            Self::Porter => porter::stem(word),
            Self::Plural => singular(word),
            Self::Snowball(stemmer) => match stemmer.stem(word) {
                Cow::Borrowed(stem) if stem == word => {}
                stem => *word = stem.into_owned(),
            },
        }
        true
    }
}

/// The S stemmer of D. Harman, "How effective is suffixing?" (1991).
fn singular(word: &mut String) {
    let ends_in = |suffixes: &[&str]| suffixes.iter().any(|suffix| word.ends_with(suffix));
    if word.ends_with("ies") && word.len() > 3 && !ends_in(&["aies", "eies"]) {
        word.replace_range(word.len() - 3.., "y");
    } else if word.ends_with('s')
        && word.chars().nth(2).is_some()
        && !ends_in(&["us", "ss", "ies", "aes", "oes", "ees"])
    {
        word.pop();
    }
}

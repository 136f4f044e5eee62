//! The text that every match of a pattern contains, for finding candidates in an n-gram index
//! (Cox, "Regular Expression Matching with a Trigram Index", 2012).

use shoal_base::Signature;

use super::syntax::Syntax;

/// The most alternatives that are spelt out for one stretch of a pattern.
const MAX_SPELLINGS: usize = 32;

/// A condition on the substrings of a value. An empty `All` says nothing.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Substrings {
    Text(String),
    All(Vec<Substrings>),
    Any(Vec<Substrings>),
}

impl Substrings {
    fn any_of(spellings: Vec<String>) -> Self {
        Self::Any(spellings.into_iter().map(Self::Text).collect())
    }

    /// The classes of characters that every value that meets the condition has.
    pub(super) fn signature(&self) -> Signature {
        let joined = |parts: &[Self], join| parts.iter().map(Self::signature).reduce(join);
        match self {
            Self::Text(text) => Signature::of(text),
            Self::All(parts) => {
                joined(parts, Signature::union as fn(_, _) -> _).unwrap_or_default()
            }
            Self::Any(parts) => joined(parts, Signature::intersection).unwrap_or_default(),
        }
    }

    pub(super) fn of(syntax: &Syntax) -> Self {
        match syntax {
            Syntax::Sequence(items) => {
                let mut parts = Vec::new();
                let mut run = vec![String::new()];
                for item in items {
                    let next = spellings(item);
                    if next.as_ref().is_some_and(|next| append(&mut run, next)) {
                        continue;
                    }
                    if next.is_none() {
                        parts.push(Self::of(item));
                    }
                    let next = next.unwrap_or_else(|| vec![String::new()]);
                    parts.push(Self::any_of(std::mem::replace(&mut run, next)));
                }
                parts.push(Self::any_of(run));
                Self::All(parts)
            }
            Syntax::Union(items) => Self::Any(items.iter().map(Self::of).collect()),
            Syntax::Intersection(items) => Self::All(items.iter().map(Self::of).collect()),
            Syntax::Repeat { inner, min: 1.., .. } => Self::of(inner),
            _ => spellings(syntax).map_or(Self::All(Vec::new()), Self::any_of),
        }
    }
}

/// If the pattern only asks for one of a few strings anywhere in the value, those strings.
pub(super) fn keywords(syntax: &Syntax) -> Option<Vec<String>> {
    let Syntax::Sequence(items) = syntax else { return None };
    let [Syntax::AnyString, middle @ .., Syntax::AnyString] = &items[..] else { return None };
    spell_sequence(middle)
}

/// Every string that `syntax` matches, if there are few.
fn spellings(syntax: &Syntax) -> Option<Vec<String>> {
    let all: Vec<String> = match syntax {
        Syntax::Class(ranges) => {
            let chars =
                ranges.iter().flat_map(|&(start, end)| start..end).filter_map(char::from_u32);
            chars.take(MAX_SPELLINGS + 1).map(String::from).collect()
        }
        Syntax::Sequence(items) => spell_sequence(items)?,
        Syntax::Union(items) => items.iter().map(spellings).collect::<Option<Vec<_>>>()?.concat(),
        _ => return None,
    };
    (all.len() <= MAX_SPELLINGS).then_some(all)
}

fn spell_sequence(items: &[Syntax]) -> Option<Vec<String>> {
    let mut run = vec![String::new()];
    items
        .iter()
        .all(|item| spellings(item).is_some_and(|next| append(&mut run, &next)))
        .then_some(run)
}

/// Follows each of `run` by each of `next`, unless that makes too many.
fn append(run: &mut Vec<String>, next: &[String]) -> bool {
    match next {
        [only] => run.iter_mut().for_each(|text| text.push_str(only)),
        _ if run.len() * next.len() > MAX_SPELLINGS => return false,
        _ => *run = run.iter().flat_map(|a| next.iter().map(move |b| format!("{a}{b}"))).collect(),
    }
    true
}

//! Synonym rules in Solr's and WordNet's formats, as a trie of words.

use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};

use super::AnalyzePhrase;
use crate::budget::{BUDGET, TOKEN};
use crate::error::Result;
use crate::options::PartOptions;
use crate::token::Token;

type Phrase = Arc<[String]>;

/// Each phrase with each that it turns into. A rule of n equal phrases has n * n of them.
const MAX_PAIRS: usize = 2_000_000;
const MAX_PHRASE_WORDS: usize = 256;

/// What a phrase turns into.
#[derive(Default)]
pub struct Rule {
    pub outputs: Vec<Phrase>,
    pub keeps_original: bool,
}

pub struct Rules {
    /// The root comes first. Each node has its children by word, and the rule that ends there.
    nodes: Vec<(HashMap<String, usize>, Option<Rule>)>,
    /// The words of all outputs. Few analyzers ask for them.
    given: OnceLock<HashSet<String>>,
    /// See [`crate::budget`].
    pub growth: f64,
    /// The weight of the phrases, and the bytes of their pairs.
    pub size: usize,
}

impl Rules {
    /// Each phrase goes through `before`, as the text that it must match will have.
    pub fn new(options: &mut PartOptions, before: AnalyzePhrase, lenient: bool) -> Result<Self> {
        if options.value("synonyms_set").is_some() {
            return Err(options.invalid("[synonyms_set] is not supported: give [synonyms] inline"));
        }
        let lines = options.lines("synonyms")?.ok_or_else(|| options.missing("synonyms"))?;
        let expand = options.flag("expand", true)?;
        let lines = lines.iter().map(|line| line.trim());
        let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
        let groups = match options.string("format")?.map(|name| name.to_lowercase()).as_deref() {
            None | Some("solr") => lines.map(solr).collect(),
            Some("wordnet") => wordnet(lines),
            Some(other) => {
                return Err(options.invalid(format!("[format] is solr or wordnet, not [{other}]")));
            }
        };
        let groups: Vec<Group> = groups
            .map_err(|line: &str| options.invalid(format!("[{line}] is not a synonym rule")))?;
        let mut weight = 0;
        let mut analyze =
            |texts: &[String]| -> Result<Vec<Phrase>> {
                let mut phrases = Vec::new();
                for text in texts {
                    let tokens = before(text)?;
                    weight += tokens.iter().map(crate::budget::weight).sum::<usize>();
                    if tokens.len() > MAX_PHRASE_WORDS {
                        return Err(options
                            .invalid(format!("a synonym has at most {MAX_PHRASE_WORDS} words")));
                    }
                    if weight > BUDGET {
                        return Err(options.invalid(format!(
                            "the synonyms come to more than {} MB of tokens",
                            BUDGET >> 20
                        )));
                    }
                    phrases.push(phrase(tokens).ok_or(text));
                }
                let phrases = phrases.into_iter();
                (phrases.filter(|phrase| phrase.is_ok() || !lenient).collect::<Result<_, _>>())
                    .map_err(|text| {
                        options.invalid(format!(
                        "the parts before this filter remove or stack words of the synonym [{}]: \
                     change their order, or set [lenient] to skip it",
                        text.trim()
                    ))
                    })
            };
        let pairs = |Group { inputs, outputs }: &Group| match outputs {
            Some(outputs) => inputs.len() * outputs.len(),
            None => inputs.len() * if expand { inputs.len() } else { 1 },
        };
        let pairs: usize = groups.iter().map(pairs).sum();
        if pairs > MAX_PAIRS {
            return Err(
                options.invalid(format!("the rules make more than {MAX_PAIRS} pairs of synonyms"))
            );
        }
        let mut rules =
            Self { nodes: vec![Default::default()], given: OnceLock::new(), growth: 1.0, size: 0 };
        for Group { inputs, outputs } in groups {
            let inputs = analyze(&inputs)?;
            let replacements = outputs.as_deref().map(&mut analyze).transpose()?;
            for (index, input) in inputs.iter().enumerate() {
                match &replacements {
                    Some(outputs) => rules.add(input, outputs, false),
                    None if expand => {
                        rules.add(input, &inputs[..index], true);
                        rules.add(input, &inputs[index + 1..], true);
                    }
                    None => rules.add(input, &inputs[..1], false),
                }
            }
        }
        for rule in rules.nodes.iter_mut().filter_map(|node| node.1.as_mut()) {
            let mut seen = HashSet::default();
            rule.outputs.retain(|output| seen.insert(output.clone()));
        }
        (rules.growth, rules.size) = (rules.most_growth(), weight + pairs * size_of::<Phrase>());
        Ok(rules)
    }

    fn most_growth(&self) -> f64 {
        let rules = self.nodes.iter().filter_map(|node| node.1.as_ref());
        let weight = |rule: &Rule| {
            rule.outputs
                .iter()
                .flat_map(|words| &**words)
                .map(|word| TOKEN + word.len())
                .sum::<usize>()
        };
        1.0 + rules.map(weight).max().unwrap_or(0) as f64 / TOKEN as f64
    }

    /// Whether any rule turns a phrase into one that has `word`.
    pub fn gives(&self, word: &str) -> bool {
        let collect = || {
            let rules = self.nodes.iter().filter_map(|node| node.1.as_ref());
            let words = rules.flat_map(|rule| &rule.outputs).flat_map(|phrase| &**phrase);
            words.collect::<HashSet<_>>().into_iter().cloned().collect()
        };
        self.given.get_or_init(collect).contains(word)
    }

    fn add(&mut self, input: &Phrase, outputs: &[Phrase], keeps_original: bool) {
        if outputs.is_empty() {
            return;
        }
        let mut node = 0;
        for word in &**input {
            let new = self.nodes.len();
            node = *self.nodes[node].0.entry(word.clone()).or_insert(new);
            if node == new {
                self.nodes.push(Default::default());
            }
        }
        let rule = self.nodes[node].1.get_or_insert_default();
        rule.keeps_original |= keeps_original;
        rule.outputs.extend_from_slice(outputs);
    }

    /// The longest rule that `words` start with, and how many of them it takes.
    pub fn longest<'w>(&self, words: impl Iterator<Item = &'w str>) -> Option<(usize, &Rule)> {
        let path = words.scan(0, |node, word| {
            *node = *self.nodes[*node].0.get(word)?;
            Some(self.nodes[*node].1.as_ref())
        });
        path.enumerate().filter_map(|(index, rule)| Some((index + 1, rule?))).last()
    }
}

/// The words, if there are some and they follow each other.
fn phrase(tokens: Vec<Token>) -> Option<Phrase> {
    let in_line = tokens.iter().zip(0..).all(|(token, position)| token.position == position);
    (in_line && !tokens.is_empty()).then(|| tokens.into_iter().map(|token| token.text).collect())
}

/// Phrases that mean the same, or with `outputs`, that those replace.
struct Group {
    inputs: Vec<String>,
    outputs: Option<Vec<String>>,
}

/// `a, b c` or `a, b => c, d`. A backslash takes the next character as it is.
fn solr(line: &str) -> Result<Group, &str> {
    let mut sides = Vec::new();
    let (mut side, mut text) = (Vec::new(), String::new());
    let mut chars = line.chars().chain([',']).peekable();
    while let Some(c) = chars.next() {
        let is_arrow = c == '=' && chars.next_if_eq(&'>').is_some();
        if c == ',' || is_arrow {
            side.extend(Some(std::mem::take(&mut text)).filter(|text| !text.is_empty()));
        } else {
            text.extend(if c == '\\' { chars.next() } else { Some(c) });
        }
        if is_arrow || chars.peek().is_none() {
            sides.push(std::mem::take(&mut side));
        }
    }
    if sides.len() > 2 || sides.iter().any(Vec::is_empty) {
        return Err(line);
    }
    Ok(Group { inputs: sides.remove(0), outputs: sides.pop() })
}

/// `s(100000001,1,'woods',n,1,0).`: neighbouring lines with the same first number are a group.
fn wordnet<'l>(lines: impl Iterator<Item = &'l str>) -> Result<Vec<Group>, &'l str> {
    let (mut groups, mut current) = (Vec::<Group>::new(), "");
    for line in lines {
        let (set, rest) = line.split_once(',').ok_or(line)?;
        let quoted = rest.split_once('\'').and_then(|(_, rest)| rest.rsplit_once('\''));
        let word = quoted.ok_or(line)?.0.replace("''", "'");
        match groups.last_mut().filter(|_| set == current) {
            Some(group) => group.inputs.push(word),
            None => groups.push(Group { inputs: vec![word], outputs: None }),
        }
        current = set;
    }
    Ok(groups)
}

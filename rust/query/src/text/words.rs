//! Builds the query for the words that an analyzer made of a text.

use shoal_analysis::Analyzer;

use super::graph::{Graph, Word};
use super::{Boosted, Mode, TextOptions};
use crate::field::{PatternOptions, Target};
use crate::limits::{check_clauses, max_clauses};
use crate::{
    Blend, BlendedQuery, InnerTerm, MAX_TERMS, MultiPhraseQuery, Parser, PhraseQuery, Query,
    Result, Slot, SynonymQuery, too_many_terms,
};

impl<'a> Parser<'a> {
    /// The query for a text in one field. `None` means that the text has no words, and that
    /// `zero_terms` gives no query for that.
    pub(crate) fn match_field(
        &mut self,
        target: Target<'a>,
        text: &str,
        mode: Mode,
        options: &TextOptions,
    ) -> Result<Option<Query>> {
        let analyzer = options.analyzer.as_deref().or_else(|| target.analyzer(mode.is_phrase()));
        let mut builder = Builder { parser: self, fields: &[(target, 1.0)], options };
        builder.text(analyzer, text, mode)
    }

    /// The query for a text whose last word is a prefix, as `analyze_wildcard` asks for.
    pub(crate) fn analyzed_prefix(
        &mut self,
        target: Target<'a>,
        text: &str,
        options: &TextOptions,
        pattern: &PatternOptions,
    ) -> Result<Option<Query>> {
        let analyzer = options.analyzer.as_deref().or_else(|| target.analyzer(false));
        let builder = Builder { parser: self, fields: &[(target, 1.0)], options };
        let words = builder.analyze(analyzer, text, Mode::WordsPrefix)?;
        let mut positions = words.chunk_by(|a, b| a.position == b.position).peekable();
        let mut clauses = Vec::new();
        while let Some(words) = positions.next() {
            if positions.peek().is_some() {
                let mut builder = Builder { parser: self, fields: &[(target, 1.0)], options };
                clauses.push(builder.position(&mut words.to_vec(), false)?);
            } else {
                let prefixes = words.iter().map(|word| self.prefix(target, &word.text(), pattern));
                let mut choices: Vec<Query> = prefixes.collect::<Result<_>>()?;
                if words[0].inner_lookup.is_some() {
                    let mut builder = Builder { parser: self, fields: &[(target, 1.0)], options };
                    choices.push(builder.position(&mut words.to_vec(), false)?);
                }
                clauses.push(joined(choices, false));
            }
        }
        Ok((!clauses.is_empty()).then(|| joined(clauses, options.all_words)))
    }
}

/// Analyses `text` into words. Analysis may stop at one word more than a query can have.
fn plain_words(analyzer: &Analyzer, text: &str) -> Vec<Word> {
    let mut words = Vec::new();
    if analyzer.makes_graphs() {
        let tokens = analyzer.tokens(text).into_iter();
        words.extend(
            tokens.map(|token| Word::new(token.text, token.position, token.position_length)),
        );
    } else {
        analyzer.for_each_term(text, |term, position| {
            if words.len() <= max_clauses() {
                words.push(Word::new(term, position, 1));
            }
        });
    }
    words
}

/// If anything follows the last word, even a space, it has been typed in full.
fn ends_in_a_word(analyzer: Option<&Analyzer>, text: &str) -> bool {
    analyzer
        .is_none_or(|analyzer| analyzer.tokens(text).iter().any(|token| token.end == text.len()))
}

/// All or any of `clauses`, or the only one.
fn joined(mut clauses: Vec<Query>, all: bool) -> Query {
    match clauses.len() {
        1 => clauses.remove(0),
        _ if all => Query::all(clauses),
        _ => Query::any(clauses),
    }
}

pub(super) struct Builder<'b, 'a> {
    pub parser: &'b mut Parser<'a>,
    /// One field, whose boost is left to the caller, or several that count as one.
    pub fields: &'b [Boosted<'a>],
    pub options: &'b TextOptions,
}

impl Builder<'_, '_> {
    pub fn text(
        &mut self,
        analyzer: Option<&Analyzer>,
        text: &str,
        mode: Mode,
    ) -> Result<Option<Query>> {
        let words = self.analyze(analyzer, text, mode)?;
        if let Some(chinese) = self.chinese(analyzer).filter(|_| mode.is_phrase()) {
            return self.chinese_phrase(chinese, text, words, mode);
        }
        if words.is_empty() {
            return Ok(self.options.zero_terms.clone());
        }
        let mode = if mode == Mode::WordsPrefix && !ends_in_a_word(analyzer, text) {
            Mode::Words
        } else {
            mode
        };
        let mut query = self.words(words, mode, self.options.all_words, self.options.slop)?;
        if let Some(minimum) = &self.options.minimum
            && !mode.is_phrase()
        {
            minimum.apply(&mut query);
        }
        Ok(Some(query))
    }

    /// Without an analyzer, the whole text is one word.
    fn analyze(&self, analyzer: Option<&Analyzer>, text: &str, mode: Mode) -> Result<Vec<Word>> {
        let Some(analyzer) = analyzer else { return Ok(vec![Word::new(text, 0, 1)]) };
        analyzer.check(text)?;
        let words = match self.chinese(Some(analyzer)) {
            Some(chinese) => self.chinese_words(chinese, text, mode)?,
            None => plain_words(analyzer, text),
        };
        check_clauses(words.len())?;
        if mode.is_phrase() && words.len() > MAX_TERMS { Err(too_many_terms()) } else { Ok(words) }
    }

    pub fn words(
        &mut self,
        mut words: Vec<Word>,
        mode: Mode,
        all: bool,
        slop: u32,
    ) -> Result<Query> {
        if words.len() > 1 && words.iter().any(|word| word.length > 1) {
            let graph = Graph::new(words);
            return if mode.is_phrase() {
                self.graph_phrase(&graph, mode, slop)
            } else {
                self.graph_words(&graph, mode, all)
            };
        }
        let last = words[words.len() - 1].position;
        if mode == Mode::PhrasePrefix || (mode == Mode::Phrase && words[0].position != last) {
            return self.phrase(Wordings { all: vec![slots(words)], per_opening: 1 }, mode, slop);
        }
        let mut clauses = Vec::with_capacity(words.len());
        for words in words.chunk_by_mut(|a, b| a.position == b.position) {
            clauses.push(
                self.position(words, mode == Mode::WordsPrefix && words[0].position == last)?,
            );
        }
        Ok(joined(clauses, all))
    }

    /// The query for the words at one position, whose terms it takes. Synonyms are never prefixes.
    fn position(&mut self, words: &mut [Word], prefix: bool) -> Result<Query> {
        if words[0].inner_lookup.is_some() {
            return self.chinese_word(words, prefix);
        }
        self.whole_word(words, prefix)
    }

    pub fn whole_word(&mut self, words: &mut [Word], prefix: bool) -> Result<Query> {
        let &[(target, _)] = self.fields else { return self.blended(words) };
        let options = self.options;
        let [word] = words else { return options.apply_lenient(self.synonyms(target, words)) };
        options.apply_lenient(match options.fuzziness {
            _ if prefix && target.is_string() => {
                self.parser.prefix(target, &word.text(), &PatternOptions::default())
            }
            Some(fuzziness) => self.parser.fuzzy(target, &word.text(), fuzziness, &options.fuzzy),
            None => self.parser.word(target, std::mem::take(&mut word.term)),
        })
    }

    fn synonyms(&mut self, target: Target, words: &mut [Word]) -> Result<Query> {
        let mut terms: Vec<_> =
            words.iter_mut().map(|word| std::mem::take(&mut word.term)).collect();
        terms.sort_unstable();
        terms.dedup();
        let clauses = terms
            .iter()
            .map(|term| self.parser.word(target, term.clone()))
            .collect::<Result<Vec<_>>>()?;
        Ok(match &clauses[..] {
            [Query::Term(first), _, ..] => Query::Synonym(SynonymQuery {
                field: first.field.clone(),
                terms,
                similarity: first.similarity,
            }),
            _ => Query::dis_max(clauses, 0.0),
        })
    }

    fn blended(&mut self, words: &[Word]) -> Result<Query> {
        let tie_breaker = self.options.tie_breaker.unwrap_or(0.0);
        let (mut terms, mut clauses) = (Vec::new(), Vec::new());
        for &(target, boost) in self.fields {
            for word in words {
                match self.options.apply_lenient(self.parser.word(target, word.term.clone()))? {
                    Query::Term(term) => terms.push((term, boost)),
                    other => clauses.push(other.boosted(boost)),
                }
            }
        }
        if !terms.is_empty() {
            clauses
                .push(Query::Blended(BlendedQuery { terms, blend: Blend::Fields { tie_breaker } }));
        }
        Ok(Query::dis_max(clauses, tie_breaker))
    }

    fn phrase(&mut self, wordings: Wordings, mode: Mode, slop: u32) -> Result<Query> {
        let &[(target, _)] = self.fields else {
            let mut clauses = Vec::new();
            for &(target, boost) in self.fields {
                clauses.push(self.phrase_in(target, wordings.clone(), mode, slop)?.boosted(boost));
            }
            return Ok(Query::dis_max(clauses, self.options.tie_breaker.unwrap_or(0.0)));
        };
        self.phrase_in(target, wordings, mode, slop)
    }

    fn phrase_in(
        &mut self,
        target: Target,
        Wordings { all: mut wordings, per_opening }: Wordings,
        mode: Mode,
        slop: u32,
    ) -> Result<Query> {
        self.parser.count_clause()?;
        let needs_positions = wordings.iter().any(|wording| wording.len() > 1);
        let (field, similarity) = match target.for_phrase(needs_positions) {
            Ok(found) => found,
            Err(error) => return self.options.apply_lenient(Err(error)),
        };
        if let ([wording], Mode::Phrase, 0) = (&mut wordings[..], mode, slop)
            && wording.iter().all(|slot| slot.terms.len() == 1)
        {
            let terms =
                wording.iter_mut().map(|slot| (slot.position, slot.terms.remove(0))).collect();
            return Ok(Query::Phrase(PhraseQuery { field, terms, similarity }));
        }
        let max_expansions =
            (mode == Mode::PhrasePrefix).then_some(self.options.fuzzy.max_expansions);
        Ok(Query::MultiPhrase(Box::new(MultiPhraseQuery {
            field,
            wordings,
            per_opening,
            slop,
            max_expansions,
            similarity,
        })))
    }

    /// A clause for each section, which any of its paths satisfies.
    fn graph_words(&mut self, graph: &Graph, mode: Mode, all: bool) -> Result<Query> {
        let phrases = self.options.synonym_phrases && self.fields[0].0.for_phrase(true).is_ok();
        let mut clauses = Vec::new();
        for section in graph.sections() {
            let prefix = mode == Mode::WordsPrefix && section.1 == graph.whole().1;
            let paths = graph.paths(section)?;
            if paths.iter().all(|path| path.len() == 1) {
                clauses.push(self.position(&mut paths.concat(), prefix)?);
                continue;
            }
            let mode = match (phrases, prefix) {
                (true, true) => Mode::PhrasePrefix,
                (true, false) => Mode::Phrase,
                (false, true) => Mode::WordsPrefix,
                (false, false) => Mode::Words,
            };
            let spelled = self.spelled_out(&paths, InnerTerm::CHANCE);
            let choices = paths.into_iter().map(|path| self.words(path, mode, true, 0));
            clauses.push(joined(
                choices.chain(spelled.into_iter().map(Ok)).collect::<Result<_>>()?,
                false,
            ));
        }
        Ok(if all { Query::all(clauses) } else { Query::any(clauses) })
    }

    fn graph_phrase(&mut self, graph: &Graph, mode: Mode, slop: u32) -> Result<Query> {
        let paths = graph.paths(graph.whole())?;
        if slop > 0 {
            let choices = paths.into_iter().map(|path| self.words(path, mode, true, slop));
            return Ok(Query::any(choices.collect::<Result<_>>()?));
        }
        let per_opening = paths.len() / graph.paths(graph.sections()[0])?.len();
        self.phrase(
            Wordings { all: paths.into_iter().map(slots).collect(), per_opening },
            mode,
            slop,
        )
    }
}

/// See [`MultiPhraseQuery`].
#[derive(Clone)]
struct Wordings {
    all: Vec<Vec<Slot>>,
    per_opening: usize,
}

/// Groups words by position, counting from the first.
fn slots(words: Vec<Word>) -> Vec<Slot> {
    let first = words[0].position;
    let mut slots: Vec<Slot> = Vec::with_capacity(words.len());
    for word in words {
        let position = word.position - first;
        match slots.last_mut() {
            Some(slot) if slot.position == position => slot.terms.push(word.term),
            _ => slots.push(Slot { position, terms: vec![word.term], attached: false }),
        }
    }
    slots
}

//! Phrases with slop, with a choice of terms, with a prefix at the end or with several wordings.

use std::collections::BTreeMap;

use shoal_index::{DocId, END, SegmentReader};
use shoal_query::{MultiPhraseQuery, Query, Slot, TermQuery};

use super::expansion::complete;
use super::sloppy::{Occurrences, exact_freq, sloppy_freq};
use super::synonym::AnyTerm;
use crate::scorer::{BoxedScorer, Norms};
use crate::weight::TermState;
use crate::{Binder, Explanation, Mask, Result, Scorer, Scores, TermScoring, Weight};

pub(super) fn bind(
    binder: &mut Binder,
    query: &MultiPhraseQuery,
    boost: f32,
) -> Result<Box<dyn Weight>> {
    let mut query = query.clone();
    let (field, similarity) = (query.field.clone(), query.similarity);
    if let Some(limit) = query.max_expansions.take() {
        for last in query.wordings.iter_mut().filter_map(|wording| wording.last_mut()) {
            last.terms = complete(&field, &last.terms, limit, binder.segments())?;
        }
    }
    if let [wording] = &query.wordings[..]
        && let [only] = &wording[..]
    {
        let term = |term: &Vec<u8>| {
            Query::Term(TermQuery { field: field.clone(), term: term.clone(), similarity })
        };
        return binder.bind(&Query::any(only.terms.iter().map(term).collect()), boost);
    }
    let terms = || query.wordings.iter().flatten().flat_map(|slot| &slot.terms);
    let mut states = BTreeMap::new();
    for term in terms() {
        if !states.contains_key(term) {
            states.insert(term, binder.term(&field, term)?);
        }
    }
    // The phrase is as rare as its terms together. Wordings share words, which count once.
    let mut doc_freqs: Vec<u64> = match query.wordings.len() {
        1 => terms().map(|term| states[term].doc_freq).collect(),
        _ => states.values().map(|state| state.doc_freq).collect(),
    };
    doc_freqs.retain(|&doc_freq| doc_freq > 0);
    let scoring = binder.scoring(&field, similarity, &doc_freqs, boost);
    let word = |wording: &[Slot], at: usize| {
        let shares = |other: &usize| {
            *other != at
                && wording[*other].terms.iter().any(|term| wording[at].terms.contains(term))
        };
        Word {
            states: wording[at].terms.iter().map(|term| states[term].clone()).collect(),
            offset: wording[at].position,
            rivals: (0..wording.len()).filter(shares).collect(),
        }
    };
    let wordings = query
        .wordings
        .iter()
        .map(|wording| (0..wording.len()).map(|at| word(wording, at)).collect())
        .collect();
    Ok(Box::new(MultiPhraseWeight { query, wordings, scoring }))
}

struct Word {
    states: Vec<TermState>,
    offset: u32,
    rivals: Vec<usize>,
}

struct MultiPhraseWeight {
    query: MultiPhraseQuery,
    wordings: Vec<Vec<Word>>,
    scoring: TermScoring,
}

impl MultiPhraseWeight {
    fn open<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<MultiPhraseScorer<'a>>> {
        let Some(field) = reader.segment().field(&self.query.field) else { return Ok(None) };
        let mut wordings = Vec::new();
        for words in &self.wordings {
            let lists = words.iter().map(|word| AnyTerm::open(&word.states, reader));
            if let Some(lists) = lists.collect::<Result<Option<Vec<_>>>>()? {
                let occurrences = |word: &Word| Occurrences {
                    offset: word.offset,
                    rivals: word.rivals.clone(),
                    ..Occurrences::default()
                };
                let rarest = (0..lists.len()).min_by_key(|&at| lists[at].cost()).unwrap_or(0);
                wordings.push(Wording {
                    lists,
                    rarest,
                    words: words.iter().map(occurrences).collect(),
                });
            }
        }
        let (norms, slop, scoring) = (Norms::of(&field)?, self.query.slop, &self.scoring);
        Ok((!wordings.is_empty()).then_some(MultiPhraseScorer { wordings, slop, norms, scoring }))
    }
}

impl Weight for MultiPhraseWeight {
    fn scorer<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        Ok(self.open(reader)?.map(|scorer| Box::new(scorer) as _))
    }

    fn explain(&self, reader: &SegmentReader, doc: DocId) -> Result<Option<Explanation>> {
        let Some(mut scorer) = self.open(reader)? else { return Ok(None) };
        let freq = scorer.freq(doc);
        Ok((freq > 0.0)
            .then(|| self.scoring.explain(&self.query.to_string(), freq, scorer.norms.get(doc))))
    }
}

/// One wording in one segment, which has a term for each of its words.
struct Wording<'a> {
    lists: Vec<AnyTerm<'a>>,
    rarest: usize,
    words: Vec<Occurrences>,
}

impl Wording<'_> {
    fn freq(&mut self, doc: DocId, slop: u32) -> f32 {
        for (list, word) in self.lists.iter_mut().zip(&mut self.words) {
            word.positions.clear();
            for cursor in &mut list.0 {
                if let Some(posting) = cursor.find(doc) {
                    word.positions.extend(cursor.postings().positions(posting));
                }
            }
            if word.positions.is_empty() {
                return 0.0;
            }
            word.positions.sort_unstable();
        }
        if slop == 0 || self.words.len() == 1 {
            exact_freq(&self.words)
        } else {
            sloppy_freq(&mut self.words, slop)
        }
    }

    /// Leaves in `mask` the rows that have every word.
    fn intersect(&mut self, base: DocId, mask: &mut Mask) {
        self.lists.iter_mut().for_each(|list| list.matches(base, mask));
    }
}

struct MultiPhraseScorer<'a> {
    wordings: Vec<Wording<'a>>,
    slop: u32,
    norms: Norms<'a>,
    scoring: &'a TermScoring,
}

impl MultiPhraseScorer<'_> {
    fn freq(&mut self, doc: DocId) -> f32 {
        self.wordings.iter_mut().map(|wording| wording.freq(doc, self.slop)).sum()
    }

    fn keep_candidates(&mut self, base: DocId, mask: &mut Mask) {
        let wanted = std::mem::replace(mask, Mask::EMPTY);
        for wording in &mut self.wordings {
            let mut found = wanted.clone();
            wording.intersect(base, &mut found);
            mask.or(&found);
        }
    }
}

impl Scorer for MultiPhraseScorer<'_> {
    fn next_candidate(&mut self, target: DocId) -> DocId {
        let rarest = self.wordings.iter_mut().map(|wording| &mut wording.lists[wording.rarest]);
        rarest.map(|list| list.next_candidate(target)).min().unwrap_or(END)
    }

    fn cost(&self) -> u64 {
        self.wordings.iter().map(|wording| wording.lists[wording.rarest].cost()).sum()
    }

    fn is_costly(&self) -> bool {
        true
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        self.keep_candidates(base, mask);
        mask.retain(|offset| self.freq(base + offset as DocId) > 0.0);
    }

    fn score(&mut self, base: DocId, mask: &mut Mask, scores: &mut Scores) {
        self.keep_candidates(base, mask);
        mask.retain(|offset| {
            let doc = base + offset as DocId;
            let freq = self.freq(doc);
            scores[offset] = self.scoring.score(freq, self.norms.get(doc));
            freq > 0.0
        });
    }

    fn max_score(&self) -> f32 {
        self.scoring.score(u32::MAX as f32, 1)
    }
}

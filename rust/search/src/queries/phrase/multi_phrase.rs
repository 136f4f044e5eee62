//! Phrases with slop, with a choice of terms, with a prefix at the end or with several wordings.

use std::collections::BTreeMap;

use shoal_base::cancel;
use shoal_index::{BLOCK, DocId, END, Folded, SegmentReader};
use shoal_query::{MultiPhraseQuery, Query, Slot, TermQuery};

use super::sloppy::{Occurrences, exact_starts, sloppy_freq};
use crate::queries::multi_term::expansion::complete;
use crate::queries::term::{AnyTerm, Norms};
use crate::scorer::BoxedScorer;
use crate::weight::TermState;
use crate::{Binder, Explanation, Mask, Result, Scorer, Scores, TermScoring, Weight};

/// With more slop than this, positions modulo 64 rule out too few rows.
const MOST_FOLDED_SLOP: u32 = 12;

pub(crate) fn bind(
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
    let bound = |wording: &Vec<Slot>| {
        let leading: Vec<&Slot> = wording.iter().filter(|slot| !slot.attached).collect();
        let word = |at: usize| {
            cancel::check();
            let shares = |other: &usize| {
                *other != at
                    && leading[*other].terms.iter().any(|term| leading[at].terms.contains(term))
            };
            (leading[at].position, (0..leading.len()).filter(shares).collect())
        };
        let states_of = |slot: &Slot| slot.terms.iter().map(|term| states[term].clone()).collect();
        BoundWording {
            states: wording.iter().map(states_of).collect(),
            words: (0..leading.len()).map(word).collect(),
        }
    };
    let wordings = query.wordings.iter().map(bound).collect();
    Ok(Box::new(MultiPhraseWeight { query, wordings, scoring }))
}

struct BoundWording {
    /// The terms of each slot.
    states: Vec<Vec<TermState>>,
    /// The offset and the repeats of each slot that is not attached, as in [`Occurrences`].
    words: Vec<(u32, Vec<usize>)>,
}

struct MultiPhraseWeight {
    query: MultiPhraseQuery,
    wordings: Vec<BoundWording>,
    scoring: TermScoring,
}

impl MultiPhraseWeight {
    fn open<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<MultiPhraseScorer<'a>>> {
        let Some(field) = reader.segment().field(&self.query.field) else { return Ok(None) };
        let mut wordings = Vec::new();
        for (at, (bound, slots)) in self.wordings.iter().zip(&self.query.wordings).enumerate() {
            let lists = bound.states.iter().map(|states| AnyTerm::open(states, reader));
            if let Some(lists) = lists.collect::<Result<Option<Vec<_>>>>()? {
                let occurrences = |(offset, repeats): &(u32, Vec<usize>)| Occurrences {
                    offset: *offset,
                    repeats: repeats.clone(),
                    ..Occurrences::default()
                };
                let rarest = (0..lists.len()).min_by_key(|&at| lists[at].cost()).unwrap_or(0);
                let words = bound.words.iter().map(occurrences).collect();
                wordings.push(Wording {
                    slots,
                    lists,
                    rarest,
                    words,
                    opening: at / self.query.per_opening,
                });
            }
        }
        let (norms, slop, scoring) = (Norms::of(&field)?, self.query.slop, &self.scoring);
        let scorer = MultiPhraseScorer {
            wordings,
            slop,
            norms,
            scoring,
            positions: Vec::new(),
            starts: Vec::new(),
            folded: None,
        };
        Ok((!scorer.wordings.is_empty()).then_some(scorer))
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
    slots: &'a [Slot],
    /// The postings of each slot.
    lists: Vec<AnyTerm<'a>>,
    rarest: usize,
    /// The occurrences of each slot that is not attached.
    words: Vec<Occurrences>,
    /// A number that wordings share if they differ only after their first choice of words.
    opening: usize,
}

impl Wording<'_> {
    /// Fills `words` with their positions in `doc`, and returns whether each has one.
    fn read(&mut self, doc: DocId, positions: &mut Vec<u32>) -> bool {
        let mut count = 0;
        for (list, slot) in self.lists.iter_mut().zip(self.slots) {
            cancel::check();
            positions.clear();
            for cursor in &mut list.0 {
                if let Some(posting) = cursor.find(doc) {
                    positions.extend(cursor.postings().positions(posting));
                }
            }
            positions.sort_unstable();
            count += usize::from(!slot.attached);
            let word = &mut self.words[count - 1];
            if slot.attached {
                let distance = slot.position - word.offset;
                word.positions.retain(|start| {
                    positions.binary_search(&start.saturating_add(distance)).is_ok()
                });
            } else {
                std::mem::swap(&mut word.positions, positions);
            }
            if word.positions.is_empty() {
                return false;
            }
        }
        true
    }

    /// Leaves in `mask` the rows that have every word.
    fn intersect(&mut self, base: DocId, mask: &mut Mask) {
        self.lists.iter_mut().for_each(|list| list.matches(base, mask));
    }

    /// Removes from `mask` most of the rows in which the words are too far apart. Modulo 64, each
    /// word must come within `slop` of where an occurrence of the first would have it.
    fn keep_close(&mut self, base: DocId, mask: &mut Mask, slop: u32, folded: &mut Folded) {
        let candidates: Vec<DocId> = mask.iter().map(|offset| base + offset as DocId).collect();
        for docs in candidates.chunks(BLOCK) {
            let (mut starts, mut found) = ([u64::MAX; BLOCK], [(0, 0); BLOCK]);
            for (number, (list, slot)) in self.lists.iter_mut().zip(self.slots).enumerate() {
                let mut bits = [0u64; BLOCK];
                for cursor in &mut list.0 {
                    cancel::check();
                    let count = cursor.find_each(docs, &mut found);
                    let postings = found.map(|(_, posting)| posting);
                    cursor.postings().fold_positions(&postings[..count], folded);
                    found[..count]
                        .iter()
                        .zip(&folded.bits)
                        .for_each(|(&(at, _), more)| bits[at as usize] |= more);
                }
                for (starts, bits) in starts.iter_mut().zip(&bits[..docs.len()]) {
                    let widen = |bits: u64, _| bits | bits.rotate_left(1) | bits.rotate_right(1);
                    let reach = if number == 0 { 0 } else { slop };
                    *starts &= (0..reach).fold(bits.rotate_right(slot.position), widen);
                }
            }
            for (doc, _) in docs.iter().zip(starts).filter(|(_, starts)| *starts == 0) {
                mask.remove((doc - base) as usize);
            }
        }
    }
}

struct MultiPhraseScorer<'a> {
    wordings: Vec<Wording<'a>>,
    slop: u32,
    norms: Norms<'a>,
    scoring: &'a TermScoring,
    /// Buffers for one row.
    positions: Vec<u32>,
    starts: Vec<u32>,
    folded: Option<Box<Folded>>,
}

impl MultiPhraseScorer<'_> {
    fn freq(&mut self, doc: DocId) -> f32 {
        let mut freq = 0.0;
        for alike in self.wordings.chunk_by_mut(|a, b| a.opening == b.opening) {
            self.starts.clear();
            for wording in alike {
                if !wording.read(doc, &mut self.positions) {
                    continue;
                }
                if self.slop > 0 && wording.words.len() > 1 {
                    freq += sloppy_freq(&mut wording.words, self.slop);
                    continue;
                }
                // `starts` holds, in order, the places that this opening has counted.
                let counted = self.starts.len();
                for start in exact_starts(&wording.words) {
                    if self.starts[..counted].binary_search(&start).is_err() {
                        self.starts.push(start);
                    }
                }
                self.starts.sort_unstable();
            }
            freq += self.starts.len() as f32;
        }
        freq
    }

    fn keep_candidates(&mut self, base: DocId, mask: &mut Mask) {
        let wanted = std::mem::replace(mask, Mask::EMPTY);
        for wording in &mut self.wordings {
            cancel::check();
            let mut found = wanted.clone();
            wording.intersect(base, &mut found);
            let cursors: usize = wording.lists.iter().map(|list| list.0.len()).sum();
            if self.slop <= MOST_FOLDED_SLOP && found.count() as usize >= cursors {
                wording.keep_close(
                    base,
                    &mut found,
                    self.slop,
                    self.folded.get_or_insert_default(),
                );
            }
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

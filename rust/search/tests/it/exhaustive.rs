//! A random shard, and a search of it that looks at each document in turn.

use std::ops::RangeBounds;
use std::sync::Arc;

use fastrand::Rng;
use roaring::RoaringBitmap;
use shoal_index::{
    Compression, DocMeta, FieldKind, Segment, SegmentBuilder, SegmentReader, decode_length,
    encode_length,
};
use shoal_mapping::{Similarity, encode_i64};
use shoal_query::{
    DisMaxQuery, ExistsQuery, NumberRangeQuery, NumberSetQuery, Query, TermRangeQuery, TermSetQuery,
};
use shoal_search::ScoredDoc;

pub struct Doc {
    segment: u32,
    row: u32,
    deleted: bool,
    pub words: Vec<u16>,
    /// The field `one` has the first of these, `some` the second if there is one, and `many` the rest.
    numbers: Vec<u64>,
}

impl Doc {
    pub fn numbers(&self, field: &str) -> &[u64] {
        match field {
            "one" => &self.numbers[..1],
            "some" => &self.numbers[1..self.numbers.len().min(2)],
            _ => &self.numbers[1..],
        }
    }
}

pub struct Shard {
    pub docs: Vec<Doc>,
    pub segments: Vec<Arc<SegmentReader>>,
    pub doc_freqs: Vec<u32>,
    pub with_words: f64,
    average_length: f32,
}

const VOCABULARY: usize = 2000;

pub fn word(rng: &mut Rng) -> u16 {
    (VOCABULARY as f64).powf(rng.f64()) as u16 - 1
}

pub fn term(word: u16) -> Vec<u8> {
    word.to_be_bytes().to_vec()
}

pub fn word_of(term: &[u8]) -> u16 {
    u16::from_be_bytes(term.try_into().unwrap())
}

fn segment(id: u128, docs: &[Doc]) -> Arc<SegmentReader> {
    let mut builder = SegmentBuilder::new(id, Compression::Lz4, Vec::new()).unwrap();
    let text = FieldKind::Terms { freqs: true, positions: true, norms: true, column: false };
    let numbers = FieldKind::Numbers { terms: true, column: true };
    let (text, one) = (builder.field("text", text), builder.field("one", numbers));
    let (some, many) = (builder.field("some", numbers), builder.field("many", numbers));
    for doc in docs {
        if !doc.words.is_empty() {
            builder.add_terms(text, doc.words.iter().map(|word| word.to_be_bytes()));
        }
        builder.add_number(one, doc.numbers[0]);
        doc.numbers("some").iter().for_each(|&number| builder.add_number(some, number));
        doc.numbers[1..].iter().for_each(|&number| builder.add_number(many, number));
        let id = &format!("{}-{}", doc.segment, doc.row);
        let meta = DocMeta { id, routing: None, seq_no: 0, primary_term: 1, version: 1 };
        builder.end_document(&meta, b"", b"").unwrap();
    }
    let segment = Segment::open("test", Arc::new(builder.finish().unwrap())).unwrap();
    let deleted: RoaringBitmap = docs.iter().filter(|doc| doc.deleted).map(|doc| doc.row).collect();
    Arc::new(SegmentReader::new(Arc::new(segment), deleted).unwrap())
}

impl Shard {
    pub fn random(rng: &mut Rng, sizes: &[u32], deleted_share: f32) -> Self {
        let (mut docs, mut segments) = (Vec::new(), Vec::new());
        for (number, &size) in (0..).zip(sizes) {
            for row in 0..size {
                // Some rows run past the 64 positions that a phrase folds into a word, and a few
                // past the 512 of its bitmaps.
                let longest = if row % 50 == 0 { 2000f64 } else { 150.0 };
                let length = longest.powf(rng.f64().powi(2)) as usize - usize::from(rng.bool());
                let words = (0..length).map(|_| word(rng)).collect();
                let numbers = (0..rng.usize(1..4)).map(|_| encode_i64(rng.i64(0..1000))).collect();
                let deleted = rng.f32() < deleted_share;
                docs.push(Doc { segment: number, row, deleted, words, numbers });
            }
            segments.push(segment(number.into(), &docs[docs.len() - size as usize..]));
        }
        let mut doc_freqs = vec![0; VOCABULARY];
        for doc in &docs {
            let distinct: std::collections::BTreeSet<_> = doc.words.iter().collect();
            distinct.into_iter().for_each(|&word| doc_freqs[usize::from(word)] += 1);
        }
        let with_words = docs.iter().filter(|doc| !doc.words.is_empty()).count() as f64;
        let words = docs.iter().map(|doc| doc.words.len()).sum::<usize>() as f64;
        Self { docs, segments, doc_freqs, with_words, average_length: (words / with_words) as f32 }
    }

    /// All matches, best first.
    pub fn search(&self, query: &Query) -> Vec<ScoredDoc> {
        let hit = |doc: &Doc| {
            Some(ScoredDoc {
                score: self.score(query, doc, 1.0)?,
                segment: doc.segment,
                doc: doc.row,
            })
        };
        let mut hits: Vec<_> =
            self.docs.iter().filter(|doc| !doc.deleted).filter_map(hit).collect();
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        hits
    }

    fn similarity(&self, of: Similarity, words: &[u16], doc: &Doc, boost: f32) -> Option<f32> {
        let freq = doc.words.windows(words.len()).filter(|run| run == &words).count() as f32;
        let doc_freqs: Vec<u32> =
            words.iter().map(|&word| self.doc_freqs[usize::from(word)]).collect();
        self.formula(of, &doc_freqs, freq, doc, boost)
    }

    pub fn formula(
        &self,
        of: Similarity,
        doc_freqs: &[u32],
        freq: f32,
        doc: &Doc,
        boost: f32,
    ) -> Option<f32> {
        if freq == 0.0 {
            return None;
        }
        let (all, length) = (self.with_words, decode_length(encode_length(doc.words.len() as u32)));
        let idf = |formula: &dyn Fn(f64) -> f64| {
            let each = doc_freqs.iter().map(|&doc_freq| formula(doc_freq.into()) as f32);
            each.map(f64::from).sum::<f64>() as f32
        };
        Some(match of {
            Similarity::Bm25 { k1, b } => {
                let weight =
                    boost * (k1 + 1.0) * idf(&|n| (1.0 + (all - n + 0.5) / (n + 0.5)).ln());
                let inverse = 1.0 / (k1 * (1.0 - b + b * length as f32 / self.average_length));
                weight - weight / (1.0 + freq * inverse)
            }
            Similarity::Boolean => boost,
            Similarity::Classic => {
                let weight = boost * idf(&|n| ((all + 1.0) / (n + 1.0)).ln() + 1.0);
                freq.sqrt() * weight * (1.0 / f64::from(length).sqrt()) as f32
            }
        })
    }

    pub fn score(&self, query: &Query, doc: &Doc, boost: f32) -> Option<f32> {
        let all = |queries: &[Query]| -> Vec<f32> {
            queries.iter().filter_map(|query| self.score(query, doc, boost)).collect()
        };
        let sum = |scores: &[f32]| scores.iter().fold(0.0, |sum, &score| sum + f64::from(score));
        let matches = match query {
            Query::Term(query) => {
                return self.similarity(query.similarity, &[word_of(&query.term)], doc, boost);
            }
            Query::Phrase(query) => {
                let words: Vec<_> = query.terms.iter().map(|(_, term)| word_of(term)).collect();
                return self.similarity(query.similarity, &words, doc, boost);
            }
            Query::Boost(inner) => return self.score(&inner.query, doc, boost * inner.boost),
            Query::Bool(query) => {
                let (must, should) = (all(&query.must), all(&query.should));
                let alone = query.must.is_empty() && query.filter.is_empty();
                let matches = must.len() == query.must.len()
                    && should.len() >= query.minimum_should_match.max(alone.into())
                    && all(&query.filter).len() == query.filter.len()
                    && all(&query.must_not).is_empty();
                return matches.then(|| (sum(&must) + sum(&should)) as f32);
            }
            Query::DisMax(DisMaxQuery { clauses, tie_breaker }) => {
                let scores = all(clauses);
                let best = f64::from(scores.iter().copied().reduce(f32::max)?);
                return Some((best + (sum(&scores) - best) * f64::from(*tie_breaker)) as f32);
            }
            Query::ConstantScore(inner) => self.score(&inner.filter, doc, 1.0).is_some(),
            Query::TermSet(TermSetQuery { terms, .. }) => {
                terms.iter().any(|term| doc.words.contains(&word_of(term)))
            }
            Query::TermRange(TermRangeQuery { lower, upper, .. }) => {
                doc.words.iter().any(|&word| (lower.as_ref(), upper.as_ref()).contains(&term(word)))
            }
            Query::NumberRange(NumberRangeQuery { field, min, max, .. }) => {
                doc.numbers(field).iter().any(|number| (min..=max).contains(&number))
            }
            Query::NumberSet(NumberSetQuery { field, values, .. }) => {
                doc.numbers(field).iter().any(|number| values.binary_search(number).is_ok())
            }
            Query::Exists(ExistsQuery { field }) => !doc.numbers(field).is_empty(),
            Query::Ids(query) => query.ids.contains(&format!("{}-{}", doc.segment, doc.row)),
            Query::All => true,
            Query::None => false,
            other => return self.score_other_kinds(other, doc, boost),
        };
        matches.then_some(boost)
    }
}

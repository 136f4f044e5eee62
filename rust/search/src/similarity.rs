//! The score of a term or phrase from its frequency and the field's length.
//!
//! BM25 is that of Robertson and Zaragoza, "The Probabilistic Relevance Framework" (2009). The
//! order and precision of each operation are Elasticsearch's, so scores agree to the last bit.
//! Each step is monotonic also after rounding, which is what makes bounds from impacts safe.

use std::sync::Arc;

use shoal_index::{FieldStats, Impacts, decode_length};
use shoal_mapping::Similarity;

use crate::Explanation;

static LENGTHS: [f32; 256] = {
    let (mut lengths, mut norm) = ([0.0; 256], 0);
    while norm < 256 {
        lengths[norm] = decode_length(norm as u8) as f32;
        norm += 1;
    }
    lengths
};

/// What the terms of one field share: the factor that each norm stands for.
pub(crate) struct FieldScoring {
    pub similarity: Similarity,
    stats: FieldStats,
    factors: [f32; 256],
}

impl FieldScoring {
    pub fn new(similarity: Similarity, stats: FieldStats) -> Self {
        let average = stats.average_length().max(f32::MIN_POSITIVE);
        let factors = match similarity {
            Similarity::Bm25 { k1, b } => {
                LENGTHS.map(|length| 1.0 / (k1 * ((1.0 - b) + b * length / average)))
            }
            // BM25's formula then gives the whole weight for any frequency.
            Similarity::Boolean => [f32::INFINITY; 256],
            Similarity::Classic => {
                LENGTHS.map(|length| (1.0 / f64::from(length.max(1.0)).sqrt()) as f32)
            }
        };
        Self { similarity, stats, factors }
    }

    fn idf(&self, doc_freq: u64) -> f32 {
        let (docs, doc_freq) = (self.stats.doc_count as f64, doc_freq as f64);
        match self.similarity {
            Similarity::Bm25 { .. } => {
                (1.0 + (docs - doc_freq + 0.5) / (doc_freq + 0.5)).ln() as f32
            }
            Similarity::Boolean => 1.0,
            Similarity::Classic => (((docs + 1.0) / (doc_freq + 1.0)).ln() + 1.0) as f32,
        }
    }
}

/// Scores one term, or several that count as one match, under a shard's statistics.
#[derive(Clone)]
pub struct TermScoring {
    field: Arc<FieldScoring>,
    classic: bool,
    boost: f32,
    idf: f32,
    weight: f32,
    doc_freqs: Vec<u64>,
}

impl TermScoring {
    pub(crate) fn new(field: Arc<FieldScoring>, doc_freqs: &[u64], boost: f32) -> Self {
        let sum =
            doc_freqs.iter().map(|&doc_freq| f64::from(field.idf(doc_freq))).sum::<f64>() as f32;
        let (boost, idf) = match field.similarity {
            Similarity::Bm25 { k1, .. } => (boost * (1.0 + k1), sum),
            Similarity::Boolean => (boost, 1.0),
            Similarity::Classic => (boost, sum),
        };
        let classic = field.similarity == Similarity::Classic;
        Self { field, classic, boost, idf, weight: boost * idf, doc_freqs: doc_freqs.to_vec() }
    }

    /// `norm` is the encoded length, or 1 in a field without norms.
    #[inline(always)]
    pub fn score(&self, freq: f32, norm: u8) -> f32 {
        self.score_with(freq, self.factor(norm))
    }

    #[inline]
    pub(crate) fn factor(&self, norm: u8) -> f32 {
        self.field.factors[usize::from(norm)]
    }

    #[inline(always)]
    pub(crate) fn score_with(&self, freq: f32, factor: f32) -> f32 {
        if self.classic {
            freq.sqrt() * self.weight * factor
        } else {
            self.weight - self.weight / (1.0 + freq * factor)
        }
    }

    /// No posting that `impacts` covers scores more than this.
    #[inline(always)]
    pub fn bound(&self, impacts: Impacts) -> f32 {
        let greatest = |all: [f32; 4]| all.into_iter().fold(0.0, |a, b| if b > a { b } else { a });
        let pairs = impacts.pairs();
        if self.classic {
            return greatest(pairs.map(|(freq, norm)| self.score(freq as f32, norm)));
        }
        // BM25 grows with this product alone, so one division serves all the pairs.
        self.score_with(greatest(pairs.map(|(freq, norm)| freq as f32 * self.factor(norm))), 1.0)
    }

    /// How `what`, such as `title:dune`, came by its score.
    pub fn explain(&self, what: &str, freq: f32, norm: u8) -> Explanation {
        let leaf = Explanation::leaf;
        let boost = leaf(self.boost, "boost");
        let occurrences = leaf(freq, "freq, how often it occurs in the field");
        let length = leaf(LENGTHS[usize::from(norm)], "dl, the field's length as stored");
        let factors = match self.field.similarity {
            Similarity::Bm25 { k1, b } => {
                let average = self.field.stats.average_length();
                let parts = vec![
                    occurrences,
                    leaf(k1, "k1, how slowly repeats saturate"),
                    leaf(b, "b, how much length matters"),
                    length,
                    leaf(average, "avgdl, the field's average length"),
                ];
                let tf = 1.0 - 1.0 / (1.0 + freq * self.factor(norm));
                let formula = "tf = freq / (freq + k1 * (1 - b + b * dl / avgdl))";
                let idf = self.explain_idf("idf = ln(1 + (N - n + 0.5) / (n + 0.5))");
                vec![boost, idf, Explanation::new(tf, formula, parts)]
            }
            Similarity::Boolean => vec![boost],
            Similarity::Classic => vec![
                boost,
                self.explain_idf("idf = 1 + ln((N + 1) / (n + 1))"),
                Explanation::new(freq.sqrt(), "tf = sqrt(freq)", vec![occurrences]),
                Explanation::new(self.factor(norm), "norm = 1 / sqrt(dl)", vec![length]),
            ],
        };
        let score = self.score(freq, norm);
        Explanation::new(score, what, vec![Explanation::new(score, "the product of", factors)])
    }

    fn explain_idf(&self, formula: &str) -> Explanation {
        let of_term = |&doc_freq: &u64| {
            let with_field = self.field.stats.doc_count as f32;
            let counts = vec![
                Explanation::leaf(doc_freq as f32, "n, the documents with the term"),
                Explanation::leaf(with_field, "N, the documents with the field"),
            ];
            Explanation::new(self.field.idf(doc_freq), formula, counts)
        };
        match &self.doc_freqs[..] {
            [doc_freq] => of_term(doc_freq),
            all => Explanation::new(self.idf, "idf, the sum of", all.iter().map(of_term).collect()),
        }
    }
}

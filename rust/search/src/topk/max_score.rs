//! Any of several terms: MAXSCORE, a term at a time.
//!
//! Turtle and Flood, "Query evaluation: strategies and optimizations" (1995). Terms are ordered by
//! their best score. Pass n scores, in full, the documents whose strongest term is the n-th, and
//! the passes end when the remaining terms together cannot make a hit.
//!
//! The first pass covers the rarest term in every segment. It is short, and it finds most of the
//! final hits, so the long lists meet a threshold close to the final one. That does the work of
//! starting from a term's k-th best score, and stays safe under deletions and filters.

use shoal_base::cancel;
use shoal_index::BLOCK;

use super::bound_filter::{BoundFilter, Presence};
use super::candidates::Candidates;
use super::{Accept, TopK};
use crate::queries::term::{TermScorer, TermWeight};
use crate::{Result, Scorer};

/// Each pass probes all later lists, so the cost is quadratic; longer queries go by windows.
pub(super) const MAX_TERMS: usize = 48;

/// A query's terms in one segment, strongest first.
pub(super) struct Disjunction<'a> {
    terms: Vec<TermScorer<'a>>,
    presence: Vec<Presence<'a>>,
    accept: Accept<'a>,
}

pub(super) fn collect(segments: &mut [Disjunction], top: &mut TopK) {
    for pass in 0..segments.iter().map(|segment| segment.terms.len()).max().unwrap_or(0) {
        segments.iter_mut().for_each(|segment| segment.run(pass, top));
    }
}

impl<'a> Disjunction<'a> {
    pub fn new(weights: &[&'a TermWeight], accept: Accept<'a>) -> Result<Self> {
        let mut terms = Vec::with_capacity(weights.len());
        for weight in weights {
            terms.extend(weight.term_scorer(accept.reader)?);
        }
        terms.sort_by(|a, b| b.max_score().total_cmp(&a.max_score()));
        Ok(Self { presence: terms.iter().map(Presence::of).collect(), terms, accept })
    }

    fn run(&mut self, pass: usize, top: &mut TopK) {
        let Some((stronger, [lead, weaker @ ..])) = self.terms.split_at_mut_checked(pass) else {
            return;
        };
        let slack: f64 = weaker.iter().map(|term| f64::from(term.max_score())).sum();
        let base = self.accept.base;
        let within_reach = |top: &TopK, bound: f32, doc| {
            top.could_keep((f64::from(bound) + slack) as f32, base + doc)
        };
        if !within_reach(top, lead.max_score(), 0) {
            return;
        }
        let presence = &mut self.presence[pass + 1..];
        for (term, presence) in weaker.iter().zip(&mut *presence) {
            presence.prepare(term, lead.cost(), self.accept.reader.max_doc());
        }
        let (mut docs, mut scores) = ([0; BLOCK], [0.0; BLOCK]);
        let (mut filter, mut candidates) =
            (BoundFilter::new(f64::from(lead.max_score()) + slack), Candidates::new());
        for block in 0..lead.postings().block_count() {
            cancel::check_at(block);
            if !within_reach(top, lead.block_bound(block), lead.postings().block_start(block)) {
                continue;
            }
            let floor = f64::from(top.floor());
            let count = match ((floor - slack) as f32).next_down() {
                needed if needed > 0.6 * lead.max_score() => {
                    lead.score_block_above(block, needed, &mut docs, &mut scores)
                }
                _ => lead.score_block(block, &mut docs, &mut scores),
            };
            if count == 0 {
                continue;
            }
            filter.start(&docs, &scores[..count], slack, floor);
            if filter.is_empty() {
                continue;
            }
            for (term, presence) in weaker.iter_mut().zip(&*presence) {
                if filter.is_empty() {
                    break;
                }
                filter.subtract_absent(term, presence);
            }
            candidates.start(filter.rows().map(|(at, margin)| {
                (docs[at], scores[at], margin + floor - f64::from(scores[at]))
            }));
            for term in weaker.iter_mut() {
                if candidates.is_empty() {
                    break;
                }
                candidates.add_scores(term, floor);
            }
            for (doc, score) in candidates.hits() {
                // A document that has a stronger term was scored in full in that term's pass.
                if self.accept.wants(top, score, doc)
                    && stronger.iter_mut().all(|term| term.cursor.find(doc).is_none())
                {
                    top.offer(score, base + doc);
                }
            }
        }
    }
}

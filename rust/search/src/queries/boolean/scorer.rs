//! Required, optional and excluded clauses, combined by bit operations on their windows.

use shoal_base::cancel;
use shoal_index::{DocId, END, WINDOW};

use crate::scorer::{BoxedScorer, Counters, add_competitive, first_candidate, skips_window, union};
use crate::{Mask, Scorer, Scores};

/// Scoring fewer rows than this costs less than asking every clause which it has.
const MANY_ROWS: u32 = 32;

struct Required<'a> {
    scorer: BoxedScorer<'a>,
    scores: bool,
}

pub struct BoolScorer<'a> {
    /// The required clauses in the order of evaluation: cheap before costly, and then rare first.
    required: Vec<Required<'a>>,
    /// The optional clauses, by increasing best score.
    optional: Vec<BoxedScorer<'a>>,
    excluded: Vec<BoxedScorer<'a>>,
    /// How many of the required clauses, and of the excluded ones, are cheap. Those come first.
    cheap: (usize, usize),
    /// How many optional clauses must match. It is at least 1 if none is required.
    minimum: usize,
    /// The most that the required clauses, and that all clauses, can score.
    required_max: f64,
    total_max: f64,
    /// A window's running totals. All are 0 between calls; made on the first.
    sums: Vec<f64>,
}

impl<'a> BoolScorer<'a> {
    pub fn new(
        must: Vec<BoxedScorer<'a>>,
        filter: Vec<BoxedScorer<'a>>,
        mut optional: Vec<BoxedScorer<'a>>,
        mut excluded: Vec<BoxedScorer<'a>>,
        minimum: usize,
    ) -> Self {
        let sum = |all: &[BoxedScorer]| {
            all.iter().map(|scorer| f64::from(scorer.max_score())).sum::<f64>()
        };
        let (required_max, total_max) = (sum(&must), sum(&must) + sum(&optional));
        let must = must.into_iter().map(|scorer| Required { scorer, scores: true });
        let filter = filter.into_iter().map(|scorer| Required { scorer, scores: false });
        let mut required: Vec<_> = must.chain(filter).collect();
        required.sort_by_key(|clause| (clause.scorer.is_costly(), clause.scorer.cost()));
        optional.sort_by(|a, b| a.max_score().total_cmp(&b.max_score()));
        excluded.sort_by_key(|scorer| scorer.is_costly());
        let minimum = minimum.max(required.is_empty().into());
        let cheap = (
            required.partition_point(|clause| !clause.scorer.is_costly()),
            excluded.partition_point(|scorer| !scorer.is_costly()),
        );
        let sums = Vec::new();
        Self { required, optional, excluded, cheap, minimum, required_max, total_max, sums }
    }

    /// Applies the excluded clauses and the required ones that `ask` picks, while rows are left.
    fn narrow(&mut self, base: DocId, mask: &mut Mask, ask: impl Fn(&Required) -> bool) {
        let required = self.required.split_at_mut(self.cheap.0);
        let excluded = self.excluded.split_at_mut(self.cheap.1);
        for (required, excluded) in [(required.0, excluded.0), (required.1, excluded.1)] {
            for clause in required.iter_mut().filter(|clause| ask(clause)) {
                cancel::check();
                clause.scorer.matches(base, mask);
                if mask.is_empty() {
                    return;
                }
            }
            if !excluded.is_empty() {
                mask.and_not(&union(excluded, base, mask));
                if mask.is_empty() {
                    return;
                }
            }
        }
    }

    /// Keeps the rows that match enough optional clauses.
    fn require_minimum(&mut self, base: DocId, mask: &mut Mask) {
        if self.minimum == 0 || mask.is_empty() {
            return;
        }
        if self.minimum == 1 {
            *mask = union(&mut self.optional, base, mask);
            return;
        }
        let mut counters = Counters::new(self.minimum);
        for scorer in &mut self.optional {
            cancel::check();
            if !skips_window(&mut **scorer, base) {
                let mut found = mask.clone();
                scorer.matches(base, &mut found);
                counters.add(&found, 1);
            }
        }
        mask.and(&counters.reached);
    }

    /// Keeps the rows for which the best scores of the optional clauses that they match add up to
    /// more than `needed`. The scores are counted in steps, and rounded up.
    fn prune_by_presence(&mut self, base: DocId, mask: &mut Mask, needed: f64) {
        const STEPS: usize = 64;
        let mut counters = Counters::new(STEPS);
        for scorer in &mut self.optional {
            if !skips_window(&mut **scorer, base) {
                let mut found = Mask::EMPTY;
                add_competitive(&mut **scorer, base, mask, f64::NEG_INFINITY, &mut found);
                let steps = (f64::from(scorer.max_score()) / needed * STEPS as f64).ceil();
                counters.add(&found, steps as usize);
            }
        }
        mask.and(&counters.reached);
    }

    /// Keeps the rows that match an optional clause, or that the one required clause alone can lift
    /// above `floor`.
    fn prune_without_optional(&mut self, base: DocId, mask: &mut Mask, floor: f64) {
        let mut scoring = self.required.iter_mut().filter(|clause| clause.scores);
        let (Some(only), None) = (scoring.next(), scoring.next()) else { return };
        let mut found = mask.clone();
        only.scorer.prune(base, &mut found, floor);
        if found != *mask {
            for scorer in &mut self.optional {
                add_competitive(&mut **scorer, base, mask, f64::NEG_INFINITY, &mut found);
            }
            mask.and(&found);
        }
    }

    /// MAXSCORE (Turtle and Flood, "Query evaluation: strategies and optimizations", 1995): the
    /// weakest clauses cannot together lift a row above `floor`, so it must match another.
    fn prune_optional(&mut self, base: DocId, mask: &mut Mask, floor: f64) {
        let (mut reach, mut found) = (self.required_max, Mask::EMPTY);
        for scorer in &mut self.optional {
            let max = f64::from(scorer.max_score());
            reach += max;
            // Of the clauses that a row matches, the last here has at most `reach - max` of help.
            if reach > floor {
                add_competitive(&mut **scorer, base, mask, floor - (reach - max), &mut found);
            }
        }
        mask.and(&found);
    }
}

impl Scorer for BoolScorer<'_> {
    fn next_candidate(&mut self, mut target: DocId) -> DocId {
        for clause in &mut self.required {
            target = clause.scorer.next_candidate(target);
            if target == END {
                return END;
            }
        }
        if self.minimum > 0 { first_candidate(&mut self.optional, target) } else { target }
    }

    fn cost(&self) -> u64 {
        let optional =
            (self.minimum > 0).then(|| self.optional.iter().map(|scorer| scorer.cost()).sum());
        self.required.iter().map(|clause| clause.scorer.cost()).chain(optional).min().unwrap_or(0)
    }

    fn is_costly(&self) -> bool {
        let required = self.required.iter().map(|clause| &clause.scorer);
        required.chain(&self.optional).chain(&self.excluded).any(|scorer| scorer.is_costly())
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        self.narrow(base, mask, |_| true);
        self.require_minimum(base, mask);
    }

    fn score(&mut self, base: DocId, mask: &mut Mask, scores: &mut Scores) {
        // A clause is matched ahead of scoring only if that is cheap and spares others some work.
        let alone = self.required.len() == 1;
        self.narrow(base, mask, |clause| !clause.scores || !(alone || clause.scorer.is_costly()));
        if self.minimum > 1 {
            self.require_minimum(base, mask);
        }
        if mask.is_empty() {
            return;
        }
        self.sums.resize(WINDOW, 0.0);
        let sums: &mut [f64; WINDOW] = self.sums.first_chunk_mut().expect("just sized");
        let (mut touched, mut any_optional) = (Mask::EMPTY, Mask::EMPTY);
        for clause in self.required.iter_mut().filter(|clause| clause.scores) {
            cancel::check();
            clause.scorer.add_scores(base, mask, sums, scores);
            touched.or(mask);
        }
        for scorer in &mut self.optional {
            cancel::check();
            if !skips_window(&mut **scorer, base) {
                let mut found = mask.clone();
                scorer.add_scores(base, &mut found, sums, scores);
                any_optional.or(&found);
            }
        }
        if self.minimum > 0 {
            mask.and(&any_optional);
        }
        touched.or(mask);
        touched.iter().for_each(|offset| scores[offset] = std::mem::take(&mut sums[offset]) as f32);
    }

    fn max_score(&self) -> f32 {
        self.total_max as f32
    }

    fn prune(&mut self, base: DocId, mask: &mut Mask, floor: f64) {
        if self.total_max <= floor {
            return mask.clear();
        }
        if self.total_max.is_finite() {
            for clause in self.required.iter_mut().filter(|clause| clause.scores) {
                let others = self.total_max - f64::from(clause.scorer.max_score());
                clause.scorer.prune(base, mask, floor - others);
            }
            if self.required_max <= floor {
                self.prune_optional(base, mask, floor);
                let needed = floor - self.required_max;
                // With at most one clause that needs help, the rows left all match another.
                let second_weakest =
                    self.optional.get(1).map_or(f32::INFINITY, |second| second.max_score());
                if needed > 0.0 && f64::from(second_weakest) <= needed && mask.count() >= MANY_ROWS
                {
                    self.prune_by_presence(base, mask, needed);
                }
            } else if !self.optional.is_empty() {
                self.prune_without_optional(base, mask, floor);
            }
        }
    }
}

//! Combines a query's scores with functions of each row.

mod values;

use shoal_base::cancel;
use shoal_index::{DocId, Postings, SegmentReader, WINDOW};
use shoal_query::function_score::{Combine, FunctionScore};

use self::values::Values;
use crate::scorer::BoxedScorer;
use crate::weight::score_of;
use crate::{Binder, Explanation, Mask, Result, Scorer, Scores, Weight};

pub(super) struct FunctionWeight {
    query: FunctionScore,
    inner: Box<dyn Weight>,
    filters: Vec<Box<dyn Weight>>,
}

impl FunctionWeight {
    /// As in Elasticsearch, the boost goes to the inner query and not to the functions.
    pub fn bind(binder: &mut Binder, query: &FunctionScore, boost: f32) -> Result<Self> {
        let inner = binder.bind(&query.query, boost)?;
        let filters = query.functions.iter().map(|function| binder.bind_filter(&function.filter));
        Ok(Self { inner, filters: filters.collect::<Result<_>>()?, query: query.clone() })
    }
}

impl Weight for FunctionWeight {
    fn scorer<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let Some(inner) = self.inner.scorer(reader)? else { return Ok(None) };
        let (mut functions, mut bounds) = (Vec::new(), Vec::new());
        for (function, filter) in self.query.functions.iter().zip(&self.filters) {
            if let Some(filter) = filter.scorer(reader)? {
                let values = Values::open(&function.source, &self.query.failure, reader.segment())?;
                bounds.push((values.bound(), function.weight));
                functions.push((filter, f64::from(function.weight), values));
            }
        }
        Ok(Some(Box::new(FunctionScorer {
            query: &self.query,
            inner,
            functions,
            max_factor: max_factor(&self.query, bounds),
            factors: vec![(0.0, 0.0); WINDOW],
        })))
    }

    fn add_lists<'a>(
        &self,
        reader: &'a SegmentReader,
        lists: &mut Vec<Postings<'a>>,
    ) -> Result<bool> {
        Ok(self.query.min_score.is_none() && self.inner.add_lists(reader, lists)?)
    }

    fn explain(&self, reader: &SegmentReader, doc: DocId) -> Result<Option<Explanation>> {
        let Some((score, inner)) =
            score_of(self, reader, doc)?.zip(self.inner.explain(reader, doc)?)
        else {
            return Ok(None);
        };
        let (mut parts, mut factor) = (Vec::new(), None);
        for (function, filter) in self.query.functions.iter().zip(&self.filters) {
            cancel::check();
            if (parts.is_empty() || self.query.score_mode != Combine::First)
                && score_of(&**filter, reader, doc)?.is_some()
            {
                let weight = f64::from(function.weight);
                let value =
                    Values::open(&function.source, &self.query.failure, reader.segment())?.get(doc);
                factor = Some(fold(self.query.score_mode, factor, value, weight));
                let terms = vec![
                    Explanation::leaf(value as f32, function.source.to_string()),
                    Explanation::leaf(function.weight, "weight"),
                ];
                parts.push(Explanation::new(
                    (value * weight) as f32,
                    format!("the product, where {}, of", function.filter),
                    terms,
                ));
            }
        }
        let how = format!(
            "the functions that apply, combined by {:?}, and at most max_boost",
            self.query.score_mode
        );
        let functions = Explanation::new(final_factor(&self.query, factor) as f32, how, parts);
        let how = format!("the query and the functions, combined by {:?}", self.query.boost_mode);
        Ok(Some(Explanation::new(score, how, vec![inner, functions])))
    }
}

/// The functions' values combined so far, and the sum of their weights.
type Factor = (f64, f64);

fn fold(mode: Combine, so_far: Option<Factor>, value: f64, weight: f64) -> Factor {
    so_far.map_or((value * weight, weight), |(factor, weights)| {
        (mode.fold(factor, value * weight), weights + weight)
    })
}

fn final_factor(query: &FunctionScore, factor: Option<Factor>) -> f64 {
    let factor = match (query.score_mode, factor) {
        (_, None) | (Combine::Sum | Combine::Avg, Some((_, 0.0))) => 1.0,
        (Combine::Avg, Some((sum, weights))) => sum / weights,
        (_, Some((factor, _))) => factor,
    };
    factor.min(query.max_boost.into())
}

fn final_score(query: &FunctionScore, score: f32, factor: f64) -> f32 {
    if query.functions.is_empty() {
        return score;
    }
    let combined = query.boost_mode.fold(score.into(), factor);
    (if query.boost_mode == Combine::Avg { combined / 2.0 } else { combined } as f32).min(f32::MAX)
}

struct FunctionScorer<'a> {
    query: &'a FunctionScore,
    inner: BoxedScorer<'a>,
    /// The filter, weight and values of each function that can apply in the segment.
    functions: Vec<(BoxedScorer<'a>, f64, Values<'a>)>,
    /// No row has a greater factor, if that is known.
    max_factor: Option<f64>,
    factors: Vec<Factor>,
}

/// The greatest factor, given the greatest value and the weight of each function that can apply.
/// An average divides by the weights, so a weight below 1 does not lower the bound.
fn max_factor(query: &FunctionScore, bounds: Vec<(Option<f64>, f32)>) -> Option<f64> {
    let (mode, mut all) = match query.score_mode {
        Combine::Multiply => (Combine::Multiply, 1.0),
        _ => (Combine::Sum, 0.0),
    };
    for (value, weight) in bounds {
        all = mode.fold(all, value?.max(1.0) * f64::from(weight.max(1.0)));
    }
    Some(f64::max(all, 1.0).min(query.max_boost.into()))
}

impl Scorer for FunctionScorer<'_> {
    fn next_candidate(&mut self, target: DocId) -> DocId {
        self.inner.next_candidate(target)
    }

    fn cost(&self) -> u64 {
        self.inner.cost()
    }

    fn is_costly(&self) -> bool {
        self.inner.is_costly() || self.query.min_score.is_some()
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        match self.query.min_score {
            Some(_) => self.score(base, mask, &mut Box::new([0.0; WINDOW])),
            None => self.inner.matches(base, mask),
        }
    }

    fn score(&mut self, base: DocId, mask: &mut Mask, scores: &mut Scores) {
        self.inner.score(base, mask, scores);
        let (query, factors) = (self.query, &mut self.factors);
        let mut applied = Mask::EMPTY;
        for (filter, weight, values) in &mut self.functions {
            cancel::check();
            let mut rows = mask.clone();
            if query.score_mode == Combine::First {
                rows.and_not(&applied);
            }
            filter.matches(base, &mut rows);
            rows.iter().for_each(|offset| {
                let so_far = applied.contains(offset).then(|| factors[offset]);
                factors[offset] =
                    fold(query.score_mode, so_far, values.get(base + offset as DocId), *weight);
            });
            applied.or(&rows);
        }
        mask.retain(|offset| {
            let factor = final_factor(query, applied.contains(offset).then(|| factors[offset]));
            scores[offset] = final_score(query, scores[offset], factor);
            query.min_score.is_none_or(|min| scores[offset] >= min)
        });
    }

    fn max_score(&self) -> f32 {
        // A query without a bound may fail on a row, which pruning must neither hide nor cause.
        let inner = self.inner.max_score();
        let factor = self.max_factor.filter(|_| inner.is_finite());
        factor.map_or(f32::INFINITY, |factor| final_score(self.query, inner, factor))
    }

    fn prune(&mut self, base: DocId, mask: &mut Mask, floor: f64) {
        if f64::from(self.max_score()) <= floor {
            mask.clear();
        } else if self.query.boost_mode == Combine::Multiply
            && !self.query.functions.is_empty()
            && self.inner.max_score().is_finite()
            && let Some(factor) = self.max_factor.filter(|factor| *factor > 0.0 && floor > 0.0)
        {
            // A little lower, because the product is rounded.
            let floor = floor / factor * (1.0 - 1e-6);
            self.inner.prune(base, mask, floor);
            // The functions cost several times what the query's own score does.
            if !mask.is_empty() && !self.inner.is_costly() {
                let mut scores = [0.0; WINDOW];
                self.inner.score(base, mask, &mut scores);
                mask.retain(|offset| f64::from(scores[offset]) > floor);
            }
        }
    }
}

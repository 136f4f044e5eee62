//! `rescore`: a second query that reorders the best hits of each shard.

use std::sync::Arc;

use serde_json::Value;
use shoal_base::Options;
use shoal_index::{DocId, SegmentReader, WINDOW};
use shoal_search::sort::Hit;
use shoal_search::{Explanation, Mask, ScoredDoc, Weight};

use crate::{Error, Result};

const MAX_RESCORERS: usize = 32;

type Combine = fn(f32, f32) -> f32;

const MODES: &[(&str, (&str, Combine))] = &[
    ("total", ("the sum of", |first, second| first + second)),
    ("multiply", ("the product of", |first, second| first * second)),
    ("avg", ("the mean of", |first, second| (first + second) / 2.0)),
    ("max", ("the greater of", f32::max)),
    ("min", ("the lesser of", f32::min)),
];

pub(crate) struct Rescore {
    pub query: Value,
    pub window: Option<usize>,
    query_weight: f32,
    rescore_weight: f32,
    mode: (&'static str, Combine),
}

impl Rescore {
    pub fn parse_all(all: &[Value]) -> Result<Vec<Self>> {
        if all.len() > MAX_RESCORERS {
            return Err(Error::illegal_argument(format!(
                "[rescore] takes {MAX_RESCORERS} entries at most"
            )));
        }
        all.iter().map(Self::parse).collect()
    }

    fn parse(rescore: &Value) -> Result<Self> {
        let mut outer = Options::new("rescore", rescore)?;
        let window = outer.count("window_size", 0)?.map(|window| window as usize);
        let query = outer.get("query");
        outer.finish()?;
        let mut options = Options::new("rescore", query.ok_or_else(|| outer.missing("query"))?)?;
        let mut weight =
            |name| options.number(name, "a number", |weight| (weight as f32).is_finite());
        let read = Self {
            window,
            query_weight: weight("query_weight")?.unwrap_or(1.0) as f32,
            rescore_weight: weight("rescore_query_weight")?.unwrap_or(1.0) as f32,
            query: options.required("rescore_query")?.clone(),
            mode: options.choice("score_mode", MODES)?.unwrap_or(MODES[0].1),
        };
        options.finish()?;
        Ok(read)
    }

    /// How many of a shard's hits are rescored.
    pub fn window(&self) -> usize {
        self.window.unwrap_or(10)
    }

    /// Gives `hits` their new scores and order. Returns the places of those within the window.
    pub fn apply(
        &self,
        weight: &dyn Weight,
        segments: &[Arc<SegmentReader>],
        hits: &mut [Hit],
    ) -> Result<Vec<(u32, DocId)>> {
        let window = self.window().min(hits.len());
        let places: Vec<_> =
            hits[..window].iter().map(|hit| (hit.at.segment, hit.at.doc)).collect();
        let mut second = scores_at(weight, segments, &places)?.into_iter();
        for hit in hits.iter_mut() {
            let first = hit.score.unwrap_or_default() * self.query_weight;
            let score = second
                .next()
                .flatten()
                .map_or(first, |second| self.mode.1(first, second * self.rescore_weight));
            *hit = Hit::scored(ScoredDoc { score, segment: hit.at.segment, doc: hit.at.doc });
        }
        hits.sort_by(|a, b| a.at.cmp(&b.at));
        Ok(places)
    }

    /// `second` explains the rescoring query, if it was applied to the hit and matched.
    pub fn explain(&self, first: Explanation, second: Option<Explanation>) -> Explanation {
        let weighted = |part: Explanation, name, weight| {
            let value = part.value * weight;
            Explanation::new(value, "the product of", vec![part, Explanation::leaf(weight, name)])
        };
        let first = weighted(first, "query_weight", self.query_weight);
        let Some(second) = second else { return first };
        let second = weighted(second, "rescore_query_weight", self.rescore_weight);
        Explanation::new(self.mode.1(first.value, second.value), self.mode.0, vec![first, second])
    }
}

/// The score at each of some (segment, row) places, or `None` where the query does not match.
pub(crate) fn scores_at(
    weight: &dyn Weight,
    segments: &[Arc<SegmentReader>],
    places: &[(u32, DocId)],
) -> Result<Vec<Option<f32>>> {
    let mut order: Vec<_> = (0..places.len()).collect();
    order.sort_unstable_by_key(|&at| places[at]);
    let (mut found, mut scores) = (vec![None; places.len()], Box::new([0.0; WINDOW]));
    let offset = |at: usize| places[at].1 as usize % WINDOW;
    let base = |at: usize| places[at].1 - offset(at) as DocId;
    for segment in order.chunk_by(|&a, &b| places[a].0 == places[b].0) {
        let Some(mut scorer) = weight.scorer(&segments[places[segment[0]].0 as usize])? else {
            continue;
        };
        for window in segment.chunk_by(|&a, &b| base(a) == base(b)) {
            let mut mask = Mask::EMPTY;
            window.iter().for_each(|&at| mask.insert(offset(at)));
            scorer.score(base(window[0]), &mut mask, &mut scores);
            window.iter().for_each(|&at| {
                found[at] = mask.contains(offset(at)).then_some(scores[offset(at)])
            });
        }
    }
    Ok(found)
}

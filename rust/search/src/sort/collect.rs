//! The best k hits under a sort, or the best hit of each of the best k groups.

use std::ops::ControlFlow;
use std::sync::Arc;

use foldhash::{HashSet, HashSetExt};
use serde::{Deserialize, Serialize};
use shoal_base::cancel;
use shoal_index::{DocId, SegmentReader, WINDOW};
use shoal_mapping::{decode_f64, encode_f64};

use super::values::Values;
use super::{Grouping, Sort, SortValue};
use crate::scorer::filtered;
use crate::{
    Binder, Mask, Result, ScoredDoc, Weight, candidate_windows, for_each_window, top_k_after,
};

/// A place in the order of a shard's hits.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cursor {
    /// The encoded sort values. The bytes are smaller for a better hit, in any shard.
    #[serde(with = "serde_bytes")]
    pub key: Vec<u8>,
    pub segment: u32,
    pub doc: DocId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hit {
    pub at: Cursor,
    /// The score, or `None` if the sort did not need one.
    pub score: Option<f32>,
    /// The encoded value of the `collapse` field. It is empty if the hit has none, or without a
    /// `collapse`.
    #[serde(with = "serde_bytes")]
    pub group: Vec<u8>,
}

impl Hit {
    /// A hit under [`Sort::by_score`].
    pub fn scored(ScoredDoc { score, segment, doc }: ScoredDoc) -> Self {
        let key = (!encode_f64((score + 0.0).into())).to_be_bytes().into();
        Self { at: Cursor { key, segment, doc }, score: Some(score), group: Vec::new() }
    }
}

/// A sort bound to the segments of one shard.
pub struct Sorter<'a> {
    sort: &'a Sort,
    grouping: Option<&'a Grouping>,
    segments: &'a [Arc<SegmentReader>],
    shard: u32,
    /// For each key, the weights of its filters.
    filters: Vec<Vec<Box<dyn Weight>>>,
}

impl<'a> Sorter<'a> {
    /// `shard` is the shard's place among those searched, which `_shard_doc` shows.
    pub fn new<'b: 'a>(
        sort: &'a Sort,
        grouping: Option<&'a Grouping>,
        binder: &mut Binder<'b>,
        shard: u32,
    ) -> Result<Self> {
        let filters = sort
            .keys
            .iter()
            .map(|key| key.filters().map(|filter| binder.bind_filter(filter)).collect());
        let filters = filters.collect::<Result<_>>()?;
        Ok(Self { sort, grouping, segments: binder.segments(), shard, filters })
    }

    /// The best `k` matches that come after a cursor, best first.
    pub fn top(&self, weight: &dyn Weight, k: usize, after: Option<&Cursor>) -> Result<Vec<Hit>> {
        if k == 0 || self.sort.is_by_score() && self.grouping.is_none() {
            let after = after.filter(|_| k > 0).map(|&Cursor { ref key, segment, doc }| {
                let bits = u64::from_be_bytes(*key.first_chunk().expect("a score"));
                ScoredDoc { score: decode_f64(!bits) as f32, segment, doc }
            });
            let hits = top_k_after(weight, self.segments, k, after)?;
            return Ok(hits.into_iter().map(Hit::scored).collect());
        }
        let mut order: Vec<_> = (0..self.segments.len() as u32).collect();
        // Values tend to grow with time, and good hits found early spare work later.
        if self.sort.keys[0].descending {
            order.reverse();
        }
        let mut best: Vec<Hit> = Vec::new();
        for segment in order {
            let mut rows = self.rows(segment, k, &self.candidates(weight, segment)?)?;
            rows.after = after.map(|cursor| rows.localise(cursor)).transpose()?;
            rows.worst = best.get(k - 1).map(|hit| rows.localise(&hit.at)).transpose()?;
            rows.add_matches(weight, &self.segments[segment as usize])?;
            best.extend(rows.into_hits()?);
            best.sort_by(|a, b| a.at.cmp(&b.at));
            if self.grouping.is_some() {
                let mut seen = HashSet::new();
                best.retain(|hit| seen.insert(hit.group.clone()));
            }
            best.truncate(k);
        }
        Ok(best)
    }

    /// The best `k` of some rows of one segment, given with their scores, best first.
    pub fn order(&self, segment: u32, scored: &[(DocId, f32)], k: usize) -> Result<Vec<Hit>> {
        let mut docs: Vec<_> = scored.iter().map(|row| row.0).collect();
        docs.sort_unstable();
        docs.dedup();
        let mut rows = self.rows(segment, k.max(1), &docs)?;
        scored.iter().try_for_each(|&(doc, score)| rows.add(doc, score))?;
        let mut hits = rows.into_hits()?;
        hits.truncate(k);
        Ok(hits)
    }

    /// The matches in a segment, if a key is an expression.
    fn candidates(&self, weight: &dyn Weight, segment: u32) -> Result<Vec<DocId>> {
        let mut docs = Vec::new();
        if self.sort.keys.iter().any(|key| key.formula().is_some()) {
            for_each_window(weight, &self.segments[segment as usize], false, |base, mask, _| {
                mask.iter().for_each(|offset| docs.push(base + offset as DocId));
                ControlFlow::Continue(())
            })?;
        }
        Ok(docs)
    }

    fn rows(&self, segment: u32, k: usize, candidates: &[DocId]) -> Result<Rows<'a>> {
        let (before, rest) = self.segments.split_at(segment as usize);
        let place = (self.shard, before.iter().map(|reader| u64::from(reader.max_doc())).sum());
        let keys = self.sort.keys.iter().zip(&self.filters);
        let keys =
            keys.map(|(key, filters)| Values::new(key, filters, &rest[0], place, candidates));
        let groups =
            self.grouping.map(|grouping| Values::new(&grouping.0, &[], &rest[0], place, &[]));
        Ok(Rows {
            keys: keys.collect::<Result<_>>()?,
            groups: groups.transpose()?,
            scored: self.sort.needs_scores(),
            segment,
            k,
            after: None,
            worst: None,
            ranks: Vec::new(),
            entries: Vec::new(),
        })
    }
}

/// The best rows of one segment so far. A row's rank is its keys and then its place in the shard.
/// Rows pile up and are cut back to `k` now and then, which costs a constant time for each.
struct Rows<'a> {
    keys: Vec<Values<'a>>,
    groups: Option<Values<'a>>,
    scored: bool,
    segment: u32,
    k: usize,
    /// A rank must lie strictly between these two.
    after: Option<Vec<u64>>,
    worst: Option<Vec<u64>>,
    ranks: Vec<u64>,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
struct Entry {
    /// Where the row's rank starts in `ranks`.
    start: usize,
    score: f32,
    group: Option<u64>,
}

fn place(segment: u32, doc: DocId) -> u64 {
    u64::from(segment) << 32 | u64::from(doc)
}

impl Rows<'_> {
    fn localise(&self, cursor: &Cursor) -> Result<Vec<u64>> {
        let mut encoded = &cursor.key[..];
        let keys = self.keys.iter().map(|values| values.localise(&values.key.decode(&mut encoded)));
        keys.chain([Ok(place(cursor.segment, cursor.doc))]).collect()
    }

    /// Visits the most promising rows first, and stops when no other can be a hit.
    fn add_matches(&mut self, weight: &dyn Weight, reader: &SegmentReader) -> Result<()> {
        let (mut rows, mut range) = (self.keys[0].all_rows()?, self.first_keys());
        self.keys[0].restrict(&mut rows, range);
        if rows.is_exhausted() {
            return Ok(());
        }
        let Some(mut scorer) = weight.scorer(reader)? else { return Ok(()) };
        while !self.scored
            && let Some(docs) = rows.next_batch(&mut *scorer, self.k)?
        {
            docs.into_iter().try_for_each(|doc| self.add(doc, 0.0))?;
            self.cut();
            range = self.first_keys();
            self.keys[0].restrict(&mut rows, range);
        }
        if rows.is_exhausted() {
            return Ok(());
        }
        let mut windows = Vec::new();
        for base in candidate_windows(&mut *scorer, reader.max_doc()) {
            let (least, greatest) = self.keys[0].bounds(base);
            windows.extend((range.0 <= greatest).then_some((least, base)));
        }
        windows.sort_unstable();
        let mut scores = [0.0; WINDOW];
        for (least, base) in windows {
            let (from, to) = self.first_keys();
            if to < least {
                break;
            }
            let to = to.checked_sub(self.loses_ties(base).into()).filter(|&to| least <= to);
            let Some(to) = to else { continue };
            if std::mem::replace(&mut range, (from, to)) != range {
                self.keys[0].restrict(&mut rows, range);
            }
            let mut mask = Mask::rows(base, reader.max_doc(), reader.searchable());
            if self.keys[0].key.is_best_score_first() && to < u64::MAX {
                scorer.prune(base, &mut mask, (decode_f64(!to) as f32).next_down().into());
            }
            filtered(&mut rows, &mut *scorer, base, &mut mask, self.scored.then_some(&mut scores));
            mask.iter().try_for_each(|at| self.add(base + at as DocId, scores[at]))?;
        }
        Ok(())
    }

    /// The least and the greatest that the first key of a hit can be.
    fn first_keys(&self) -> (u64, u64) {
        let first = |rank: &Option<Vec<u64>>| rank.as_ref().map(|rank| rank[0]);
        (first(&self.after).unwrap_or(0), first(&self.worst).unwrap_or(u64::MAX))
    }

    /// Whether every row of a window that ties with the worst hit on the first key ranks after it.
    fn loses_ties(&self, base: DocId) -> bool {
        let best = self.keys[1..].iter().map(|values| values.bounds(base).0);
        let best = best.chain([place(self.segment, base)]);
        self.worst.as_ref().is_some_and(|worst| best.ge(worst[1..].iter().copied()))
    }

    #[inline]
    fn add(&mut self, doc: DocId, score: f32) -> Result<()> {
        let first = self.keys[0].get(doc, score)?;
        if self.worst.as_ref().is_some_and(|worst| worst[0] < first) {
            return Ok(());
        }
        cancel::check_for(self.keys.len());
        let start = self.ranks.len();
        self.ranks.push(first);
        for values in &self.keys[1..] {
            self.ranks.push(values.get(doc, score)?);
        }
        self.ranks.push(place(self.segment, doc));
        let rank = &self.ranks[start..];
        if self.after.as_deref().is_some_and(|after| rank <= after)
            || self.worst.as_deref().is_some_and(|worst| rank >= worst)
        {
            self.ranks.truncate(start);
            return Ok(());
        }
        let group = self.groups.as_ref().map(|groups| groups.only(doc)).transpose()?.flatten();
        self.entries.push(Entry { start, score, group });
        if self.entries.len() >= self.k.saturating_mul(2).max(128) {
            self.cut();
        }
        Ok(())
    }

    /// Keeps the best `k` entries. If there are that many, the worst comes last.
    fn cut(&mut self) {
        cancel::check();
        let (ranks, width) = (std::mem::take(&mut self.ranks), self.keys.len() + 1);
        let rank = |entry: &Entry| &ranks[entry.start..][..width];
        if self.groups.is_some() {
            let mut seen = HashSet::new();
            self.entries.sort_unstable_by_key(rank);
            self.entries.retain(|entry| seen.insert(entry.group));
        } else if self.entries.len() >= self.k {
            self.entries.select_nth_unstable_by_key(self.k - 1, rank);
        }
        self.entries.truncate(self.k);
        if let Some(last) = self.entries.get(self.k - 1) {
            self.worst = Some(rank(last).to_vec());
        }
        self.ranks.reserve(ranks.len());
        for entry in &mut self.entries {
            let start = self.ranks.len();
            self.ranks.extend(rank(entry));
            entry.start = start;
        }
    }

    fn into_hits(mut self) -> Result<Vec<Hit>> {
        self.cut();
        let (ranks, width) = (&self.ranks, self.keys.len() + 1);
        self.entries.sort_unstable_by_key(|entry| &ranks[entry.start..][..width]);
        let hit = |entry: &Entry| {
            cancel::check();
            let (rank, mut key, mut group) =
                (&self.ranks[entry.start..], Vec::with_capacity(8 * self.keys.len()), Vec::new());
            for (values, &local) in self.keys.iter().zip(rank) {
                values.key.encode(&values.resolve(local)?, &mut key);
            }
            if let Some((groups, local)) = self.groups.as_ref().zip(entry.group) {
                let value: SortValue = groups.resolve(local)?;
                groups.key.encode(&value, &mut group);
            }
            let at = Cursor { key, segment: self.segment, doc: rank[self.keys.len()] as DocId };
            Ok(Hit { at, score: self.scored.then_some(entry.score), group })
        };
        self.entries.iter().map(hit).collect()
    }
}

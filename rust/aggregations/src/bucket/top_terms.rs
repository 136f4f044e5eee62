//! `terms` and `multi_terms` on a shard: counts every key, and returns the best.

use std::cmp::Ordering;

use shoal_index::{DocId, SegmentReader, WINDOW};

use super::keyed::Keyed;
use super::keys::KeySource;
use super::order::{Candidates, Order};
use crate::Result;
use crate::block::{Block, Ordinal};
use crate::collector::{BoxedCollector, Collector, Node, Plan, Shard};
use crate::part::{Buckets, Part};
use crate::shape::{Level, Spec};

/// The owner of an empty bucket for each key in the shard. No real owner gets this high.
const UNMATCHED: Ordinal = 1 << 30;

pub(super) struct TopTerms {
    pub sources: Vec<KeySource>,
    pub size: usize,
    pub min_count: u64,
    /// Whether keys that no match has are buckets too.
    pub with_unmatched: bool,
}

impl Plan for TopTerms {
    fn collector<'a>(&'a self, node: &'a Node, shard: Shard<'a>) -> Result<BoxedCollector<'a>> {
        let Spec::Terms(terms) = &node.shape.spec else { unreachable!("made with a terms spec") };
        let mut keyed = Keyed::new(&self.sources, node, shard)?;
        if self.with_unmatched {
            find_all_keys(&mut keyed, shard)?;
        }
        Ok(Box::new(TermsCollector {
            plan: self,
            order: &terms.order,
            below: &node.shape.below,
            keyed,
        }))
    }
}

fn find_all_keys<'a>(keyed: &mut Keyed<'a>, shard: Shard<'a>) -> Result<()> {
    let (owners, scores) = (vec![UNMATCHED; WINDOW], &[0.0; WINDOW]);
    for segment in shard.segments {
        keyed.readers.iter_mut().try_for_each(|it| it.reader.enter(segment))?;
        for base in (0..segment.max_doc()).step_by(WINDOW) {
            let rows = base..segment.max_doc().min(base + WINDOW as DocId);
            let docs: Vec<DocId> = rows.filter(|&doc| !segment.is_deleted(doc)).collect();
            let (owners, owner_count) = (&owners[..docs.len()], UNMATCHED as usize + 1);
            if !docs.is_empty() {
                let block = Block { docs: &docs, owners, owner_count, consecutive: false, scores };
                keyed.read(&block)?;
                keyed.find_buckets(&block)?;
            }
        }
    }
    Ok(())
}

struct TermsCollector<'a> {
    plan: &'a TopTerms,
    order: &'a Order,
    below: &'a Level,
    keyed: Keyed<'a>,
}

impl<'a> Collector<'a> for TermsCollector<'a> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.keyed.enter(segment)
    }

    fn collect(&mut self, block: &Block) -> Result<()> {
        self.keyed.collect(block)
    }

    fn part(&mut self, owner: Ordinal) -> Result<Part> {
        let keyed = &mut self.keyed;
        let mut buckets = keyed.owned_by(owner);
        let total: u64 = buckets.iter().map(|&it| keyed.count(it)).sum();
        if self.plan.with_unmatched {
            buckets.extend(
                keyed.owned_by(UNMATCHED).into_iter().filter(|&it| !keyed.has_key(owner, it)),
            );
        }
        buckets.retain(|&it| keyed.count(it) >= self.plan.min_count);
        let top =
            self.order.top(&mut Owned { keyed, buckets: &buckets }, self.plan.size, self.below)?;
        let list = top.iter().map(|&at| keyed.bucket(buckets[at])).collect::<Result<Vec<_>>>()?;
        let cutoff = match list.len() == buckets.len() || self.order.starts_with_key() {
            true => Some(0),
            false => list.last().map(|last| last.count).filter(|_| self.order.starts_with_most()),
        };
        let other = total - list.iter().map(|bucket| bucket.count).sum::<u64>();
        Ok(Part::Buckets(Buckets { list, other, cutoff }))
    }
}

/// The buckets of one owner.
struct Owned<'k, 'a> {
    keyed: &'k mut Keyed<'a>,
    buckets: &'k [Ordinal],
}

impl Candidates for Owned<'_, '_> {
    fn len(&self) -> usize {
        self.buckets.len()
    }

    fn count(&self, at: usize) -> u64 {
        self.keyed.count(self.buckets[at])
    }

    fn compare_keys(&self, a: usize, b: usize) -> Ordering {
        self.keyed.compare(self.buckets[a], self.buckets[b])
    }

    fn with_parts(
        &mut self,
        at: usize,
        child: usize,
        read: impl FnOnce(&[&Part]) -> f64,
    ) -> Result<f64> {
        Ok(read(&[&self.keyed.children.0[child].part(self.buckets[at])?]))
    }
}

//! One term: blocks are scored best bound first, until no other could add a hit.
//!
//! With tight bounds about k blocks are scored, however long the lists and however many the
//! segments. They are taken in batches, whose cache misses overlap.

use std::cmp::Reverse;

use shoal_base::cancel;
use shoal_index::BLOCK;

use super::heap::key;
use super::{Accept, TopK};
use crate::Result;
use crate::queries::term::{TermScorer, TermWeight};

/// How many blocks are loaded ahead of being scored.
const AHEAD: usize = 12;

/// The term's postings in one segment.
struct List<'a> {
    term: TermScorer<'a>,
    accept: Accept<'a>,
    /// The number of its first block. Blocks are numbered in the order of their rows in the shard.
    first: u32,
}

/// The bound, the list and the block behind the key of a hit that has a block's bound for its score
/// and the block's number for its place.
#[inline]
fn locate(lists: &[List], Reverse(key): Reverse<u64>) -> (f32, usize, usize) {
    let (bound, number) = (f32::from_bits((key >> 32) as u32), !(key as u32));
    let at = lists.partition_point(|list| list.first <= number) - 1;
    (bound, at, (number - lists[at].first) as usize)
}

pub(super) fn collect<'a>(
    weight: &'a TermWeight,
    segments: Vec<Accept<'a>>,
    top: &mut TopK,
) -> Result<()> {
    let (mut lists, mut keys) = (Vec::with_capacity(segments.len()), Vec::new());
    for accept in segments {
        cancel::check();
        if let Some(term) = weight.term_scorer(accept.reader)? {
            let (first, blocks) = (keys.len() as u32, 0..term.postings().block_count());
            keys.extend(
                blocks.map(|block| Reverse(key(term.block_bound(block), first + block as u32))),
            );
            lists.push(List { term, accept, first });
        }
    }
    let (mut docs, mut scores) = ([0; BLOCK], [0.0; BLOCK]);
    let mut wanted = top.capacity().saturating_add(2);
    while !keys.is_empty() {
        let taken = wanted.min(keys.len());
        keys.select_nth_unstable(taken - 1);
        keys[..taken].sort_unstable();
        for batch in keys[..taken].chunks(AHEAD) {
            cancel::check();
            let blocks = || batch.iter().map(|&key| locate(&lists, key));
            blocks().for_each(|(_, at, block)| lists[at].term.postings().prefetch_entry(block));
            blocks().for_each(|(_, at, block)| lists[at].term.prefetch_block(block));
            for &key in batch {
                let (bound, at, block) = locate(&lists, key);
                let List { term, accept, .. } = &mut lists[at];
                if !top.could_keep(bound, accept.base + term.postings().block_start(block)) {
                    return Ok(());
                }
                let count = term.score_block_above(block, top.floor(), &mut docs, &mut scores);
                docs[..count]
                    .iter()
                    .zip(&scores)
                    .for_each(|(&doc, &score)| accept.offer(top, score, doc));
            }
        }
        let floor = top.floor();
        keys.drain(..taken);
        keys.retain(|&Reverse(key)| f32::from_bits((key >> 32) as u32) > floor);
        wanted = wanted.saturating_mul(4);
    }
    Ok(())
}

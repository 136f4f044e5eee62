//! One term: blocks are scored best bound first, until no other could add a hit.
//!
//! All segments share one queue, in which a list stands for its blocks until its turn comes. With
//! tight bounds about k blocks are scored, however long the lists and however many the segments.

use std::collections::BinaryHeap;

use shoal_base::cancel;
use shoal_index::BLOCK;

use super::heap::key;
use super::{Accept, TopK};
use crate::queries::term::{TermScorer, TermWeight};
use crate::{Result, Scorer};

/// The term's postings in one segment.
struct List<'a> {
    term: TermScorer<'a>,
    accept: Accept<'a>,
    /// Each list is numbered, and then its blocks, in the order of their rows. A key in the queue
    /// is that of a hit with the bound for a score and this number for a place.
    number: u32,
}

pub(super) fn collect<'a>(
    weight: &'a TermWeight,
    segments: Vec<Accept<'a>>,
    top: &mut TopK,
) -> Result<()> {
    let (mut lists, mut next) = (Vec::with_capacity(segments.len()), 0);
    for accept in segments {
        if let Some(term) = weight.term_scorer(accept.reader)? {
            let number = next;
            next += 1 + term.postings().block_count() as u32;
            lists.push(List { term, accept, number });
        }
    }
    let mut queue: BinaryHeap<_> =
        lists.iter().map(|list| key(list.term.max_score(), list.number)).collect();
    let (mut docs, mut scores) = ([0; BLOCK], [0.0; BLOCK]);
    while let Some(best) = queue.pop() {
        cancel::check();
        let (bound, number) = (f32::from_bits((best >> 32) as u32), !(best as u32));
        let at = lists.partition_point(|list| list.number <= number) - 1;
        let List { term, accept, number: first } = &mut lists[at];
        let block = (number - *first).saturating_sub(1) as usize;
        if !top.could_keep(bound, accept.base + term.postings().block_start(block)) {
            break;
        }
        if number == *first {
            let blocks = 0..term.postings().block_count();
            queue.extend(
                blocks.map(|block| key(term.block_bound(block), number + 1 + block as u32)),
            );
            continue;
        }
        let count = term.score_block(block, &mut docs, &mut scores);
        let floor = top.floor();
        for (&doc, &score) in docs[..count].iter().zip(&scores).filter(|hit| *hit.1 > floor) {
            accept.offer(top, score, doc);
        }
    }
    Ok(())
}

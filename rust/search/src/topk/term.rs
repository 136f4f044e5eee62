//! One term: blocks are scored best bound first, until no other could add a hit.
//!
//! With tight bounds that is about k blocks, however long the list.

use std::collections::BinaryHeap;

use shoal_index::BLOCK;

use super::heap::key;
use super::{Accept, TopK};
use crate::weight::TermWeight;
use crate::{Result, Scorer};

pub(super) fn collect(weight: &TermWeight, mut accept: Accept, top: &mut TopK) -> Result<()> {
    let Some(term) = weight.term_scorer(accept.reader)? else { return Ok(()) };
    if !top.could_keep(term.max_score(), accept.base) {
        return Ok(());
    }
    // A block's key is that of a hit with its bound, and its number for a place.
    let blocks = 0..term.postings().block_count();
    let mut queue: BinaryHeap<_> = blocks.map(|it| key(term.block_bound(it), it as u32)).collect();
    let (mut docs, mut scores) = ([0; BLOCK], [0.0; BLOCK]);
    while let Some(best) = queue.pop() {
        let (bound, block) = (f32::from_bits((best >> 32) as u32), !(best as u32) as usize);
        if !top.could_keep(bound, accept.base + term.postings().block_start(block)) {
            break;
        }
        let count = term.score_block(block, &mut docs, &mut scores);
        let floor = top.floor();
        for (&doc, &score) in docs[..count].iter().zip(&scores).filter(|hit| *hit.1 > floor) {
            accept.offer(top, score, doc);
        }
    }
    Ok(())
}

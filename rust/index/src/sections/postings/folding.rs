//! The positions of many postings at once, each posting's folded into one word.
//!
//! Every step is a loop of its own over all the postings. So their cache misses overlap, and the
//! arithmetic runs in vector lanes.

use multiversion::multiversion;

use super::{BLOCK, Positions, Postings};
use crate::encoding::u64_at;

/// From this many wanted postings a block, decoding all its frequencies beats summing for each.
const DECODED_FROM: usize = 16;
/// The bits that one unaligned load is sure to hold, and the most positions taken from them.
const LOADED_BITS: u32 = 56;
const LOADED_POSITIONS: usize = 6;

/// Where one posting's positions are.
#[derive(Clone, Copy, Default)]
pub struct PositionsPlace {
    block: u32,
    /// The positions of the block's earlier postings.
    before: u32,
    pub freq: u32,
}

/// The positions of up to a block of postings.
pub struct Folded {
    pub places: [PositionsPlace; BLOCK],
    /// For each posting, a word with bit `position % 64` set for each position.
    pub bits: [u64; BLOCK],
    /// Each posting's last position.
    pub lasts: [u64; BLOCK],
}

impl Default for Folded {
    fn default() -> Self {
        Self { places: [PositionsPlace::default(); BLOCK], bits: [0; BLOCK], lasts: [0; BLOCK] }
    }
}

impl<'a> Postings<'a> {
    /// Fills the front of `out` for the postings with these increasing numbers.
    pub fn fold_positions(&self, numbers: &[u32], out: &mut Folded) {
        fold_positions(self, numbers, out);
    }

    #[inline(always)]
    pub fn positions_in(&self, place: PositionsPlace) -> Positions<'a> {
        self.positions_at(place.block as usize, place.before as usize, place.freq)
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl+bmi1+bmi2", "x86_64+avx2+bmi1+bmi2"))]
fn fold_positions(postings: &Postings<'_>, numbers: &[u32], out: &mut Folded) {
    let Folded { places, bits, lasts } = out;
    let places = &mut places[..numbers.len()];
    locate(postings, numbers, places);
    // `bits` holds the gaps and `lasts` their width, until they are folded.
    let (mut long, mut long_count) = ([0u8; BLOCK], 0);
    for (at, (place, (gaps, last))) in
        places.iter().zip(bits.iter_mut().zip(&mut *lasts)).enumerate()
    {
        let (bytes, width) = postings.part(place.block as usize, 2);
        let (start, used) =
            (place.before as usize * usize::from(width), place.freq.saturating_mul(width.into()));
        *gaps = u64_at(bytes, start / 8) >> (start % 8) & ((1 << used.min(LOADED_BITS)) - 1);
        *last = width.into();
        long[long_count % BLOCK] = at as u8;
        long_count += usize::from((used > LOADED_BITS) | (place.freq as usize > LOADED_POSITIONS));
    }
    // A gap of 0 stands in for each position that is missing, which spares a branch on their number.
    let lanes = numbers.len().next_multiple_of(8).min(BLOCK);
    for (bits, last) in bits[..lanes].iter_mut().zip(&mut lasts[..lanes]) {
        let (mut gaps, width) = (std::mem::take(bits), std::mem::take(last) % 64);
        for _ in 0..LOADED_POSITIONS {
            *last = last.wrapping_add(gaps & ((1 << width) - 1));
            *bits |= 1 << (*last % 64);
            gaps >>= width;
        }
    }
    for at in long[..long_count].iter().map(|&at| usize::from(at)) {
        let add = |(bits, _), position: u32| (bits | 1 << (position % 64), position.into());
        (bits[at], lasts[at]) = postings.positions_in(places[at]).fold((0u64, 0u64), add);
    }
}

#[inline(always)]
fn locate(postings: &Postings, numbers: &[u32], places: &mut [PositionsPlace]) {
    let block_of = |number: &u32| *number as usize / BLOCK;
    let (Some(first), Some(last)) = (numbers.first(), numbers.last()) else { return };
    if numbers.len() < DECODED_FROM * (block_of(last) - block_of(first) + 1) {
        for (place, number) in places.iter_mut().zip(numbers) {
            let (block, index) = (block_of(number), *number as usize % BLOCK);
            let freqs = postings.freqs(block);
            let (before, freq) = (freqs.sum(index) as u32, freqs.get(index));
            *place = PositionsPlace { block: block as u32, before, freq };
        }
        return;
    }
    let (mut freqs, mut befores, mut at) = ([0; BLOCK], [0; BLOCK], 0);
    for block in block_of(first)..=block_of(last) {
        postings.freqs(block).decode(postings.block_len(block), &mut freqs);
        let mut sum = 0u32;
        for (before, freq) in befores.iter_mut().zip(&freqs) {
            (*before, sum) = (sum, sum.wrapping_add(*freq));
        }
        while let Some(number) = numbers.get(at).filter(|number| block_of(number) == block) {
            let index = *number as usize % BLOCK;
            places[at] =
                PositionsPlace { block: block as u32, before: befores[index], freq: freqs[index] };
            at += 1;
        }
    }
}

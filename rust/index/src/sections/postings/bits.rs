//! Listing the rows of a dense list, which are the set bits of its words.

use multiversion::multiversion;

use super::BLOCK;
use crate::{DocId, RankedBits};

/// Fills `out` with the rows of `bits` from `start` on. There must be enough of them.
#[inline]
pub(super) fn decode_bits(bits: RankedBits, start: DocId, out: &mut [DocId]) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512vbmi2") && is_x86_feature_detected!("avx512bw") {
        // SAFETY: the processor has those extensions, which imply the others.
        return unsafe { decode_bits_avx512(bits, start, out) };
    }
    decode_bits_portably(bits, start, out);
}

/// One instruction lists the set bits of a word, a byte each.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512bw,avx512vbmi2,popcnt")]
fn decode_bits_avx512(bits: RankedBits, start: DocId, out: &mut [DocId]) {
    use std::arch::x86_64::*;

    let byte_numbers: [u8; 64] = std::array::from_fn(|at| at as u8);
    // SAFETY: the array has the size of the vector.
    let byte_numbers = unsafe { _mm512_loadu_si512(byte_numbers.as_ptr().cast()) };
    let (mut rows, wanted) = ([0; BLOCK + 64], out.len().min(BLOCK));
    let (mut count, mut edge) = (0, u64::MAX << (start % 64));
    let mut base = _mm512_set1_epi32((start - start % 64) as i32);
    for word in &bits.words()[start as usize / 64..] {
        let word = u64::from_le_bytes(*word) & std::mem::replace(&mut edge, u64::MAX);
        let offsets = _mm512_maskz_compress_epi8(word, byte_numbers);
        let mut store = |at: usize, offsets: __m128i| {
            let found = _mm512_add_epi32(_mm512_cvtepu8_epi32(offsets), base);
            // SAFETY: `count < wanted <= BLOCK` and `at <= 48`, so the 16 rows fit.
            unsafe { _mm512_storeu_si512(rows.as_mut_ptr().add(count + at).cast(), found) };
        };
        store(0, _mm512_castsi512_si128(offsets));
        if word.count_ones() > 16 {
            store(16, _mm512_extracti32x4_epi32::<1>(offsets));
            store(32, _mm512_extracti32x4_epi32::<2>(offsets));
            store(48, _mm512_extracti32x4_epi32::<3>(offsets));
        }
        count += word.count_ones() as usize;
        if count >= wanted {
            break;
        }
        base = _mm512_add_epi32(base, _mm512_set1_epi32(64));
    }
    out.copy_from_slice(&rows[..wanted]);
}

#[multiversion(targets("x86_64+avx2+bmi1"))]
fn decode_bits_portably(bits: RankedBits<'_>, start: DocId, out: &mut [DocId]) {
    // Writing a fixed number of rows for each word, wanted or not, spares the branch that would
    // be mispredicted once a word (Langdale and Lemire, "Parsing Gigabytes of JSON per Second").
    const STRIDE: usize = 6;
    let mut rows = [0; BLOCK + 64 + STRIDE];
    let mut at = start as usize / 64;
    let (mut word, mut count) = (bits.word(at) & u64::MAX << (start % 64), 0);
    loop {
        let (base, mut next) = (at as DocId * 64, count);
        count += word.count_ones() as usize;
        loop {
            for row in &mut rows[next..next + STRIDE] {
                *row = base + word.trailing_zeros();
                word &= word.wrapping_sub(1);
            }
            next += STRIDE;
            if word == 0 {
                break;
            }
        }
        if count >= out.len() {
            return out.copy_from_slice(&rows[..out.len()]);
        }
        at += 1;
        word = bits.word(at);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::BitSet;
    use crate::encoding::ranked_bits;

    #[test]
    fn both_kernels_list_the_set_bits() {
        let mut rng = fastrand::Rng::with_seed(1);
        for one_in in 1..200 {
            let start = rng.u32(..300);
            let docs: Vec<_> = (0..9000).filter(|_| rng.u32(..one_in) == 0).collect();
            let mut bytes = Vec::new();
            ranked_bits::encode(&BitSet::from_docs(9000, docs.iter().copied()), &mut bytes);
            let expected: Vec<_> =
                docs.into_iter().filter(|&doc| doc >= start).take(BLOCK).collect();
            for decode in [decode_bits, decode_bits_portably] {
                let mut found = vec![0; expected.len()];
                decode(RankedBits::new(&bytes), start, &mut found);
                assert_eq!(found, expected, "one row in {one_in}, from {start}");
            }
        }
    }
}

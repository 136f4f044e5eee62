//! SIMD filter: subtracts a term's bound from each row that lacks the term, and drops the rows that
//! fall below the threshold.

use shoal_index::{BLOCK, DocId};

/// A block of rows in order, each with its margin: how far its best possible score is above the threshold.
/// Entries past `count` hold any value.
#[derive(Clone)]
pub(super) struct Rows {
    pub count: usize,
    pub docs: [DocId; BLOCK],
    pub margins: [i32; BLOCK],
}

impl Rows {
    pub fn new() -> Self {
        Self { count: 0, docs: [0; BLOCK], margins: [0; BLOCK] }
    }

    /// Subtracts `cost` from the margin of each row that lacks the term, and drops the rows whose
    /// margin is then negative.
    #[inline]
    pub fn filter_block(&mut self, cost: i32, mut has_term: impl FnMut(DocId) -> bool) {
        let mut kept = 0;
        for at in 0..self.count.min(BLOCK) {
            let doc = self.docs[at];
            let margin = self.margins[at].wrapping_sub(cost & (i32::from(has_term(doc)) - 1));
            (self.docs[kept % BLOCK], self.margins[kept % BLOCK]) = (doc, margin);
            kept += usize::from(margin >= 0);
        }
        self.count = kept;
    }

    /// [`Self::filter_block`] for a term whose rows are a bitset. `bits` must be whole words.
    #[inline]
    pub fn filter_block_by_bits(&mut self, bits: &[u8], cost: i32) {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx512f") {
            // SAFETY: the processor has AVX-512.
            return unsafe { self.filter_block_by_bits_avx512(bits.as_chunks().0, cost) };
        } else if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has AVX2.
            return unsafe { self.filter_block_by_bits_avx2(bits.as_chunks().0, cost) };
        }
        self.filter_block(cost, |doc| bits[doc as usize / 8] >> (doc % 8) & 1 != 0);
    }

    /// Sixteen rows that lie within 1,024 bits are looked up in two vectors, with no gather.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f,popcnt")]
    fn filter_block_by_bits_avx512(&mut self, words: &[[u8; 4]], cost: i32) {
        use std::arch::x86_64::*;

        const LANES: usize = 16;
        let last_word = i32::try_from(words.len()).ok().filter(|&len| len > 0).expect("rows") - 1;
        let (count, splat, mut kept) = (self.count.min(BLOCK), |value| _mm512_set1_epi32(value), 0);
        let span = self.docs[count.saturating_sub(1)].wrapping_sub(self.docs[0]) as usize;
        let is_close = span < 40 * count;
        let (docs, margins) = (self.docs.as_mut_ptr(), self.margins.as_mut_ptr());
        for at in (0..count).step_by(LANES) {
            let lanes = (count - at).min(LANES);
            let valid = u16::MAX >> (LANES - lanes);
            // SAFETY: `kept <= at <= BLOCK - LANES`, so each load and store is within its array.
            // `near` has both of its vectors, and the indices of the gather are clamped to `words`.
            unsafe {
                let doc = _mm512_loadu_si512(docs.add(at).cast());
                let index = _mm512_min_epu32(_mm512_srli_epi32::<5>(doc), splat(last_word));
                let (first, last) = (*docs.add(at) / 32, *docs.add(at + lanes - 1) / 32);
                let near =
                    words.get(first as usize..).and_then(<[_]>::first_chunk::<{ 2 * LANES }>);
                let word = match near
                    .filter(|_| is_close && last.wrapping_sub(first) < 2 * LANES as u32)
                {
                    Some(near) => _mm512_permutex2var_epi32(
                        _mm512_loadu_si512(near.as_ptr().cast()),
                        _mm512_sub_epi32(index, splat(first as i32)),
                        _mm512_loadu_si512(near[LANES..].as_ptr().cast()),
                    ),
                    None => {
                        _mm512_mask_i32gather_epi32::<4>(doc, valid, index, words.as_ptr().cast())
                    }
                };
                let lacks = _mm512_testn_epi32_mask(_mm512_rorv_epi32(word, doc), splat(1));
                let margin = _mm512_loadu_si512(margins.add(at).cast());
                let margin = _mm512_mask_sub_epi32(margin, lacks, margin, splat(cost));
                let passed = _mm512_mask_cmpge_epi32_mask(valid, margin, splat(0));
                _mm512_storeu_si512(
                    docs.add(kept).cast(),
                    _mm512_maskz_compress_epi32(passed, doc),
                );
                _mm512_storeu_si512(
                    margins.add(kept).cast(),
                    _mm512_maskz_compress_epi32(passed, margin),
                );
                kept += passed.count_ones() as usize;
            }
        }
        self.count = kept;
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn filter_block_by_bits_avx2(&mut self, words: &[[u8; 4]], cost: i32) {
        use std::arch::x86_64::*;

        const LANES: usize = 8;
        /// For each mask of lanes, the numbers of those lanes, a byte each.
        static LANES_OF: [i64; 1 << LANES] = {
            let (mut table, mut mask) = ([0; 1 << LANES], 1usize);
            while mask < table.len() {
                table[mask] = table[mask & (mask - 1)] << 8 | mask.trailing_zeros() as i64;
                mask += 1;
            }
            table
        };
        let last_word = i32::try_from(words.len()).ok().filter(|&len| len > 0).expect("rows") - 1;
        let (count, splat, mut kept) = (self.count.min(BLOCK), |value| _mm256_set1_epi32(value), 0);
        let (docs, margins) = (self.docs.as_mut_ptr(), self.margins.as_mut_ptr());
        for at in (0..count).step_by(LANES) {
            // SAFETY: `kept <= at <= BLOCK - LANES`, so each load and store is within its array,
            // and the indices of the gather are clamped to `words`.
            unsafe {
                let doc = _mm256_loadu_si256(docs.add(at).cast());
                let index = _mm256_min_epu32(_mm256_srli_epi32::<5>(doc), splat(last_word));
                let word = _mm256_i32gather_epi32::<4>(words.as_ptr().cast(), index);
                let as_sign = _mm256_sllv_epi32(word, _mm256_andnot_si256(doc, splat(31)));
                let penalty = _mm256_andnot_si256(_mm256_srai_epi32::<31>(as_sign), splat(cost));
                let margin = _mm256_sub_epi32(_mm256_loadu_si256(margins.add(at).cast()), penalty);
                let failed = _mm256_movemask_ps(_mm256_castsi256_ps(margin)) as usize;
                let passed = !failed & ((1 << (count - at).min(LANES)) - 1);
                let order = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(LANES_OF[passed]));
                let compact = |lanes| _mm256_permutevar8x32_epi32(lanes, order);
                _mm256_storeu_si256(docs.add(kept).cast(), compact(doc));
                _mm256_storeu_si256(margins.add(kept).cast(), compact(margin));
                kept += passed.count_ones() as usize;
            }
        }
        self.count = kept;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Kernel = fn(&mut Rows, &[u8], i32);

    fn kernels() -> Vec<Kernel> {
        let mut kernels: Vec<Kernel> = vec![Rows::filter_block_by_bits];
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has AVX2.
            kernels.push(|rows, bits, cost| unsafe {
                rows.filter_block_by_bits_avx2(bits.as_chunks().0, cost)
            });
        }
        kernels
    }

    #[test]
    fn the_vector_kernels_agree_with_the_plain_loop() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (count, words) in
            (0..=BLOCK).flat_map(|count| [8, 60, 100, 2000].map(|words| (count, words)))
        {
            let bits: Vec<u8> = (0..words * 8).map(|_| rng.u8(..)).collect();
            let mut docs =
                std::array::from_fn(|at| if at < count { rng.u32(..words * 64) } else { u32::MAX });
            docs.sort_unstable();
            let rows = Rows { count, docs, margins: docs.map(|_| rng.i32(-5..20)) };
            let mut plain = rows.clone();
            plain.filter_block(9, |doc| bits[doc as usize / 8] & 1 << (doc % 8) != 0);
            for kernel in kernels() {
                let mut fast = rows.clone();
                kernel(&mut fast, &bits, 9);
                assert_eq!(fast.docs[..fast.count], plain.docs[..plain.count]);
                assert_eq!(fast.margins[..fast.count], plain.margins[..plain.count]);
            }
        }
    }
}

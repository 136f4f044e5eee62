//! Numbers of one width packed end to end, so that any one is read in constant time.
//!
//! Value `i` takes bits `i * width` onwards, least significant first: 5, 1, 6 at width 3 are
//! `8D 01`. A read loads eight bytes, so [`PADDING`] readable bytes must follow the last value.

use super::u64_at;

pub(crate) const PADDING: usize = 8;

/// The least width that holds each of `values`.
pub(crate) fn width(values: &[u32]) -> u8 {
    (32 - values.iter().fold(0, |all, value| all | value).leading_zeros()) as u8
}

/// The bytes that `count` values take.
pub(crate) fn size(count: usize, width: u8) -> usize {
    (count * usize::from(width)).div_ceil(8)
}

pub(crate) fn write(out: &mut Vec<u8>, values: &[u32], width: u8) {
    let (mut pending, mut bits) = (0u64, 0);
    for &value in values {
        pending |= u64::from(value) << bits;
        bits += usize::from(width);
        if bits >= 32 {
            out.extend_from_slice(&(pending as u32).to_le_bytes());
            (pending, bits) = (pending >> 32, bits - 32);
        }
    }
    out.extend_from_slice(&pending.to_le_bytes()[..bits.div_ceil(8)]);
}

#[inline]
pub(crate) fn get(bytes: &[u8], width: u8, index: usize) -> u32 {
    let bit = index * usize::from(width);
    (u64_at(bytes, bit / 8) >> (bit % 8) & ((1 << width) - 1)) as u32
}

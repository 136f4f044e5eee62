//! A field's length in one byte, rounded as Elasticsearch rounds it, since scores depend on it.
//!
//! Lengths up to 39 are exact. Beyond 24 the excess is a tiny float, five bits of exponent and
//! three of mantissa under an implicit one: 40 and 41 share a byte, as do 96 to 103.

const EXACT: u32 = 24;

pub fn encode_length(length: u32) -> u8 {
    let excess = length.min(i32::MAX as u32).saturating_sub(EXACT);
    if excess < 8 {
        return length as u8;
    }
    let shift = excess.ilog2() - 3;
    (EXACT + ((shift + 1) << 3 | excess >> shift & 7)) as u8
}

/// The least length that is stored as `norm`.
pub const fn decode_length(norm: u8) -> u32 {
    let code = (norm as u32).saturating_sub(EXACT);
    if code < 8 { norm as u32 } else { EXACT + ((code & 7 | 8) << ((code >> 3) - 1)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_round_down_to_the_nearest_stored_one() {
        let stored = |length| decode_length(encode_length(length));
        assert_eq!([39, 40, 41, 42, 96, 103, 104].map(stored), [39, 40, 40, 42, 96, 96, 104]);
        for norm in 1..=255 {
            assert_eq!(encode_length(decode_length(norm)), norm);
            assert_eq!(encode_length(decode_length(norm) - 1), norm - 1);
        }
        assert_eq!(encode_length(u32::MAX), 255);
    }
}

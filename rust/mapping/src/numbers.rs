//! Numbers as `u64` that sort as they do.

const SIGN: u64 = 1 << 63;

#[inline]
pub fn encode_i64(value: i64) -> u64 {
    value as u64 ^ SIGN
}

#[inline]
pub fn decode_i64(stored: u64) -> i64 {
    (stored ^ SIGN) as i64
}

#[inline]
pub fn encode_f64(value: f64) -> u64 {
    let bits = value.to_bits();
    if bits & SIGN == 0 { bits | SIGN } else { !bits }
}

#[inline]
pub fn decode_f64(stored: u64) -> f64 {
    f64::from_bits(if stored & SIGN == 0 { !stored } else { stored ^ SIGN })
}

/// Whether `text` is digits alone, after any sign.
pub(crate) fn is_spelled_whole(text: &str) -> bool {
    text.strip_prefix(['-', '+']).unwrap_or(text).bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn encodings_keep_order_and_value(a: i64, b: i64, x: f64, y: f64) {
            prop_assert_eq!(encode_i64(a).cmp(&encode_i64(b)), a.cmp(&b));
            prop_assert_eq!(decode_i64(encode_i64(a)), a);
            prop_assert_eq!(encode_f64(x).cmp(&encode_f64(y)), x.total_cmp(&y));
            prop_assert_eq!(decode_f64(encode_f64(x)).to_bits(), x.to_bits());
        }
    }
}

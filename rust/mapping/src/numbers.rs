//! Numbers as `u64` that sort as they do, and exact reading of decimal text.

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

/// A decimal number as its whole part and the sign of what is left, read without going through
/// a float, which would merge neighbouring longs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Decimal {
    /// Cut towards zero. It saturates, far beyond the range of a long.
    pub whole: i128,
    /// -1, 0 or 1.
    pub fraction: i8,
}

impl Decimal {
    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_scaled(text, 0)
    }

    /// Reads `text` times ten to the power of `scale`.
    pub fn parse_scaled(text: &str, scale: i32) -> Option<Self> {
        if scale == 0
            && let Ok(whole) = text.parse::<i64>()
        {
            return Some(Self { whole: whole.into(), fraction: 0 });
        }
        let sign = if text.starts_with('-') { -1 } else { 1 };
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, exponent.parse::<i32>().ok()?),
            None => (unsigned, 0),
        };
        let (before, after) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = || before.bytes().chain(after.bytes());
        if digits().next().is_none() || !digits().all(|digit| digit.is_ascii_digit()) {
            return None;
        }
        let point = (before.len() as i64 + i64::from(exponent) + i64::from(scale)).max(0) as usize;
        // Forty zeros saturate anything but zero.
        let padded = digits().chain(std::iter::repeat_n(b'0', 40));
        let whole = padded
            .take(point)
            .fold(0i128, |whole, digit| (whole * 10 + i128::from(digit - b'0')).min(1 << 100));
        let fraction = digits().skip(point).any(|digit| digit != b'0');
        Some(Self { whole: whole * i128::from(sign), fraction: sign * i8::from(fraction) })
    }

    pub fn floor(self) -> i128 {
        self.whole - i128::from(self.fraction < 0)
    }

    pub fn ceil(self) -> i128 {
        self.whole + i128::from(self.fraction > 0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn decimals_are_exact() {
        for (text, whole, fraction) in [
            ("9007199254740993.0", 9_007_199_254_740_993, 0),
            ("-3.7", -3, -1),
            ("1.5e3", 1500, 0),
            ("15e-1", 1, 1),
            (".5", 0, 1),
            ("0e2000000000", 0, 0),
            ("1e2000000000", 1 << 100, 0),
        ] {
            assert_eq!(Decimal::parse(text), Some(Decimal { whole, fraction }), "{text}");
        }
        for text in ["", "-", ".", "1e", "1,5", "0x10", "NaN", "--1"] {
            assert_eq!(Decimal::parse(text), None, "{text}");
        }
    }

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

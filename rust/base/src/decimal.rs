//! Exact reading of decimal text.

/// The digits of a decimal number, and the place of its point once the exponent has moved it.
pub struct Digits<'a> {
    pub is_negative: bool,
    before: &'a str,
    after: &'a str,
    point: usize,
}

impl<'a> Digits<'a> {
    /// Reads `text` times ten to the power of `scale`.
    #[inline]
    pub fn parse(text: &'a str, scale: i32) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, exponent.parse::<i32>().ok()?),
            None => (unsigned, 0),
        };
        let (before, after) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let point = (before.len() as i64 + i64::from(exponent) + i64::from(scale)).max(0) as usize;
        let number = Self { is_negative: text.starts_with('-'), before, after, point };
        let is_number =
            number.all().next().is_some() && number.all().all(|digit| digit.is_ascii_digit());
        is_number.then_some(number)
    }

    fn all(&self) -> impl Iterator<Item = u8> {
        self.before.bytes().chain(self.after.bytes())
    }

    /// The first `most` digits before the point, without leading zeros.
    pub fn whole(&self, most: usize) -> impl Iterator<Item = u8> {
        let padded = self.all().chain(std::iter::repeat_n(b'0', most));
        padded.take(self.point).skip_while(|&digit| digit == b'0').take(most)
    }

    /// -1, 0 or 1.
    #[inline]
    pub fn fraction_sign(&self) -> i8 {
        let has_fraction = i8::from(self.all().skip(self.point).any(|digit| digit != b'0'));
        if self.is_negative { -has_fraction } else { has_fraction }
    }
}

/// A decimal number as its whole part and the sign of what is left, read without going through
/// a float, which would merge neighbouring longs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decimal {
    /// The whole part, cut towards zero. It saturates far beyond the range of a long.
    pub whole: i128,
    /// -1, 0 or 1.
    pub fraction: i8,
}

impl Decimal {
    #[inline]
    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_scaled(text, 0)
    }

    /// Reads `text` times ten to the power of `scale`.
    #[inline]
    pub fn parse_scaled(text: &str, scale: i32) -> Option<Self> {
        if scale == 0
            && let Ok(whole) = text.parse::<i64>()
        {
            return Some(Self { whole: whole.into(), fraction: 0 });
        }
        let number = Digits::parse(text, scale)?;
        // Forty digits saturate anything but zero.
        let whole = (number.whole(40))
            .fold(0i128, |whole, digit| (whole * 10 + i128::from(digit - b'0')).min(1 << 100));
        let whole = if number.is_negative { -whole } else { whole };
        Some(Self { whole, fraction: number.fraction_sign() })
    }

    #[inline]
    pub fn floor(self) -> i128 {
        self.whole - i128::from(self.fraction < 0)
    }

    #[inline]
    pub fn ceil(self) -> i128 {
        self.whole + i128::from(self.fraction > 0)
    }
}

#[cfg(test)]
mod tests {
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
}

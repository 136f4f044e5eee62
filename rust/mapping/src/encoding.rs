//! The three ways in which a number becomes a `u64` code that sorts as the number does.

use serde::{Deserialize, Serialize};

use crate::{decode_f64, decode_i64, encode_f64, encode_i64};

/// How codes are read. A guessed field moves only to later encodings, and its older segments keep
/// the one that they were written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    /// The code is made by [`encode_i64`].
    Signed,
    /// The code is the number.
    Unsigned,
    /// The code is made by [`encode_f64`].
    Float,
}

impl Encoding {
    #[inline]
    pub fn to_f64(self, code: u64) -> f64 {
        match self {
            Self::Signed => decode_i64(code) as f64,
            Self::Unsigned => code as f64,
            Self::Float => decode_f64(code),
        }
    }

    /// The number without its fraction.
    #[inline]
    pub fn to_whole(self, code: u64) -> i128 {
        match self {
            Self::Signed => decode_i64(code).into(),
            Self::Unsigned => code.into(),
            Self::Float => decode_f64(code) as i128,
        }
    }

    /// The code of the nearest number that this encoding holds.
    #[inline]
    pub fn nearest(self, whole: i128) -> u64 {
        match self {
            Self::Signed => encode_i64(whole.clamp(i64::MIN.into(), i64::MAX.into()) as i64),
            Self::Unsigned => whole.clamp(0, u64::MAX.into()) as u64,
            Self::Float => encode_f64(whole as f64),
        }
    }

    /// The code of `whole`, if this encoding holds that very number.
    pub fn exact(self, whole: i128) -> Option<u64> {
        Some(self.nearest(whole)).filter(|&code| self.to_whole(code) == whole)
    }

    /// The code in `to` of the nearest number. A greater code never gives a lesser one.
    #[inline]
    pub fn convert(self, code: u64, to: Self) -> u64 {
        match to {
            _ if to == self => code,
            Self::Float => encode_f64(self.to_f64(code)),
            Self::Signed | Self::Unsigned => to.nearest(self.to_whole(code)),
        }
    }

    /// The code in `to` of the same number, if it has one.
    pub fn convert_exactly(self, code: u64, to: Self) -> Option<u64> {
        // Converting back is not a sufficient test, as 2^63 and the greatest long convert to each
        // other.
        Some(self.convert(code, to)).filter(|&converted| {
            to.convert(converted, self) == code && to.to_whole(converted) == self.to_whole(code)
        })
    }

    /// The least and greatest code of this encoding that convert to within `min..=max` of `wider`.
    pub fn range_within(self, wider: Self, min: u64, max: u64) -> Option<(u64, u64)> {
        if self == wider {
            return Some((min, max));
        }
        let codes_below = |limit: u128| {
            let (mut low, mut high) = (0, 1u128 << 64);
            while low < high {
                let middle = low.midpoint(high);
                if u128::from(self.convert(middle as u64, wider)) < limit {
                    low = middle + 1;
                } else {
                    high = middle;
                }
            }
            low
        };
        let (first, past) = (codes_below(min.into()), codes_below(u128::from(max) + 1));
        (first < past).then(|| (first as u64, (past - 1) as u64))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_range_holds_the_same_numbers_in_a_narrower_encoding(
            value in -50i64..50,
            low in -200i32..200,
            high in -200i32..200,
        ) {
            let (low, high) = (f64::from(low) / 4.0, f64::from(high) / 4.0);
            let range =
                Encoding::Signed.range_within(Encoding::Float, encode_f64(low), encode_f64(high));
            let inside = range.is_some_and(|(min, max)| (min..=max).contains(&encode_i64(value)));
            prop_assert_eq!(inside, (low..=high).contains(&(value as f64)));
        }
    }

    #[test]
    fn only_the_same_number_converts_exactly() {
        use Encoding::*;
        assert_eq!(Float.convert_exactly(encode_f64(7.0), Signed), Some(encode_i64(7)));
        assert_eq!(Float.convert_exactly(encode_f64(7.5), Signed), None);
        assert_eq!(Unsigned.convert_exactly(1 << 63, Signed), None);
        assert_eq!(Float.convert_exactly(encode_f64(2f64.powi(63)), Signed), None);
        assert_eq!(Signed.convert_exactly(encode_i64(-1), Unsigned), None);
        assert_eq!(Float.exact((1 << 53) + 1), None);
    }
}

//! The keys of buckets, and the kinds of value that a code can stand for.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use shoal_mapping::{Encoding, decode_f64, encode_f64};

/// How a code is to be read.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Kind {
    Long,
    Unsigned,
    Double,
    Bytes,
}

impl Kind {
    /// The codes of strings are plain unsigned numbers.
    #[inline]
    pub fn encoding(self) -> Encoding {
        match self {
            Self::Long => Encoding::Signed,
            Self::Unsigned | Self::Bytes => Encoding::Unsigned,
            Self::Double => Encoding::Float,
        }
    }

    pub fn is_whole(self) -> bool {
        matches!(self, Self::Long | Self::Unsigned)
    }

    /// The number that a code stands for.
    #[inline]
    pub fn number(self, code: u64) -> f64 {
        self.encoding().to_f64(code)
    }
}

/// What a bucket stands for. Keys sort as their values do, numbers of any variants too.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Key {
    Null,
    Long(i64),
    /// A number above every `Long`. Smaller ones are `Long`, so a whole number has one key in all
    /// indices.
    Unsigned(u64),
    /// A double in the mapping's order-preserving encoding.
    Double(u64),
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
    Tuple(Vec<Key>),
}

impl Ord for Key {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Long(a), Self::Long(b)) => a.cmp(b),
            (Self::Double(a), Self::Double(b)) => a.cmp(b),
            (Self::Bytes(a), Self::Bytes(b)) => a.cmp(b),
            (Self::Tuple(a), Self::Tuple(b)) => a.cmp(b),
            _ => self.rank().cmp(&other.rank()),
        }
    }
}

impl PartialOrd for Key {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Key {
    /// Orders keys of different variants: by their kind, then numbers by their nearest double,
    /// their whole part and whether they are doubles.
    fn rank(&self) -> (u8, u64, i128, bool) {
        match *self {
            Self::Null => (0, 0, 0, false),
            Self::Long(value) => (1, encode_f64(value as f64), value.into(), false),
            Self::Unsigned(value) => (1, encode_f64(value as f64), value.into(), false),
            Self::Double(code) => (1, code, decode_f64(code) as i128, true),
            Self::Bytes(_) => (2, 0, 0, false),
            Self::Tuple(_) => (3, 0, 0, false),
        }
    }

    pub fn double(value: f64) -> Self {
        Self::Double(encode_f64(value))
    }

    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Long(value) => Some(value as f64),
            Self::Unsigned(value) => Some(value as f64),
            Self::Double(code) => Some(decode_f64(code)),
            _ => None,
        }
    }

    /// The key of the number behind a code.
    #[inline]
    pub fn of_code(encoding: Encoding, code: u64) -> Self {
        match encoding {
            Encoding::Float => Self::Double(code),
            _ => i64::try_from(encoding.to_whole(code)).map_or(Self::Unsigned(code), Self::Long),
        }
    }

    /// The key's code in `encoding`, if the key is a number that the encoding holds.
    pub fn code(&self, encoding: Encoding) -> Option<u64> {
        match *self {
            Self::Long(value) => encoding.exact(value.into()),
            Self::Unsigned(value) => encoding.exact(value.into()),
            Self::Double(code) => Encoding::Float.convert_exactly(code, encoding),
            Self::Null | Self::Bytes(_) | Self::Tuple(_) => None,
        }
    }

    /// One key for a whole number, whether an index holds it as one or as a fraction.
    pub fn canonical(&self) -> Self {
        match self {
            Self::Tuple(members) => Self::Tuple(members.iter().map(Self::canonical).collect()),
            Self::Double(_) => {
                let mut wholes = [Encoding::Unsigned, Encoding::Signed].into_iter();
                let whole = wholes.find_map(|whole| Some(Self::of_code(whole, self.code(whole)?)));
                whole.unwrap_or_else(|| self.clone())
            }
            Self::Null | Self::Long(_) | Self::Unsigned(_) | Self::Bytes(_) => self.clone(),
        }
    }

    /// The members of a tuple, or else the key itself.
    pub fn members(&self) -> &[Key] {
        if let Self::Tuple(members) = self { members } else { std::slice::from_ref(self) }
    }

    pub fn members_mut(&mut self) -> &mut [Key] {
        if let Self::Tuple(members) = self { members } else { std::slice::from_mut(self) }
    }
}

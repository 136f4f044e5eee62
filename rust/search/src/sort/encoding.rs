//! Sort keys as byte strings that are smaller for a better hit.
//!
//! ```text
//! key    = part*
//! number = value:u64be                  every bit flipped if the key descends
//! term   = 00 | 02                      no value, sorted first or last
//!        | 01 byte* 00 00               00 is written 00 01; flipped after the 01 likewise
//! ```
//!
//! `"ab"` descending is `01 9e 9d ff ff`. No part is a prefix of another, so parts can be joined.

use super::{Key, Kind, Missing, SortValue};

const MISSING_FIRST: u8 = 0;
const PRESENT: u8 = 1;
const MISSING_LAST: u8 = 2;

impl Key {
    fn flip(&self) -> u8 {
        if self.descending { u8::MAX } else { 0 }
    }

    pub(super) fn encode(&self, value: &SortValue, out: &mut Vec<u8>) {
        match value {
            SortValue::Number(number) => out.extend(self.directed(*number).to_be_bytes()),
            SortValue::Term(None) if matches!(self.missing, Missing::First) => {
                out.push(MISSING_FIRST);
            }
            SortValue::Term(None) => out.push(MISSING_LAST),
            SortValue::Term(Some(term)) => {
                let flip = self.flip();
                out.push(PRESENT);
                for &byte in term {
                    out.push(byte ^ flip);
                    out.extend((byte == 0).then_some(1 ^ flip));
                }
                out.extend([flip, flip]);
            }
        }
    }

    /// Takes one part, which this key encoded, off the front of `bytes`.
    pub(super) fn decode(&self, bytes: &mut &[u8]) -> SortValue {
        let mut next = || *bytes.split_off_first().expect("a whole part");
        if self.kind != Kind::Term {
            let number = u64::from_be_bytes(std::array::from_fn(|_| next()));
            return SortValue::Number(self.directed(number));
        }
        if next() != PRESENT {
            return SortValue::Term(None);
        }
        let (mut term, flip) = (Vec::new(), self.flip());
        loop {
            let byte = next() ^ flip;
            if byte == 0 && next() == flip {
                return SortValue::Term(Some(term));
            }
            term.push(byte);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::sort::Source;

    proptest! {
        #[test]
        fn terms_keep_their_order_whatever_follows(
            terms in prop::array::uniform2(prop::collection::vec(prop::sample::select(&[0, 1, 255][..]), 0..4)),
            tails: [u8; 2],
            descending: bool,
        ) {
            let key = Key::new("", Source::Unmapped, Kind::Term, descending);
            let encoded = [0, 1].map(|at| {
                let (value, mut bytes) = (SortValue::Term(Some(terms[at].clone())), Vec::new());
                key.encode(&value, &mut bytes);
                bytes.push(tails[at]);
                let mut rest = &bytes[..];
                assert_eq!((key.decode(&mut rest), rest), (value, &tails[at..=at]));
                bytes
            });
            let order = terms[0].cmp(&terms[1]);
            let order = if descending { order.reverse() } else { order };
            prop_assert_eq!(encoded[0].cmp(&encoded[1]), order.then(tails[0].cmp(&tails[1])));
        }
    }
}

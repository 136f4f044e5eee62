//! For `#[serde(with)]`: 64-bit words as their little-endian bytes, which are copied at one go.

use serde::{Deserialize, Deserializer, Serializer};

pub fn serialize<S: Serializer>(words: &[u64], serializer: S) -> Result<S::Ok, S::Error> {
    let bytes: Vec<[u8; 8]> = words.iter().map(|word| word.to_le_bytes()).collect();
    serializer.serialize_bytes(bytes.as_flattened())
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u64>, D::Error> {
    let (words, []) = <&[u8]>::deserialize(deserializer)?.as_chunks() else {
        return Err(serde::de::Error::custom("a list of words ends within a word"));
    };
    Ok(words.iter().map(|&word| u64::from_le_bytes(word)).collect())
}

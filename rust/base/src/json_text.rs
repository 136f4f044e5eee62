//! For `#[serde(with)]`: writes a JSON tree as its text. Postcard does not record types, so it
//! cannot read a tree back in any other form.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

pub fn serialize<S: Serializer>(tree: &impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&serde_json::to_string(tree).map_err(ser::Error::custom)?)
}

pub fn deserialize<'de, T: DeserializeOwned, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    serde_json::from_slice(<&[u8]>::deserialize(deserializer)?).map_err(de::Error::custom)
}

//! Limits on the mappings that a request gives. What is stored already is free of them.

use serde_json::Value;
use shoal_base::preview;

use crate::{Error, Mapping, Result};

/// Each field holds its full name, so an object's name is repeated for all that is inside it.
const MAX_NAME_BYTES: usize = 4096;
/// A template repeats its `_meta` in each of its indices.
const MAX_META_BYTES: usize = 256 << 10;

/// Checks mappings in any spelling, apart from what `known` has already.
pub fn check_requested(mappings: &Value, known: Option<&Mapping>) -> Result<()> {
    if let Some(meta) = mappings.get("_meta")
        && meta.to_string().len() > MAX_META_BYTES
        && known.and_then(Mapping::meta) != Some(meta)
    {
        return Err(Error::Argument(format!(
            "[_meta] takes {} KB at most: keep larger data in a document",
            MAX_META_BYTES >> 10
        )));
    }
    check_names(mappings, &mut String::new(), known)
}

/// `path` is empty, or the full name of `definition` and a dot.
fn check_names(definition: &Value, path: &mut String, known: Option<&Mapping>) -> Result<()> {
    let children = ["properties", "fields"].map(|key| definition[key].as_object());
    let outer = path.len();
    for (name, child) in children.into_iter().flatten().flatten() {
        path.push_str(name);
        if known.is_none_or(|mapping| mapping.property(path).is_none()) {
            check_new_name(path)?;
        }
        path.push('.');
        check_names(child, path, known)?;
        path.truncate(outer);
    }
    Ok(())
}

pub(crate) fn check_new_name(path: &str) -> Result<()> {
    if path.len() <= MAX_NAME_BYTES {
        return Ok(());
    }
    Err(Error::Argument(format!(
        "the name of the field [{}] has more than {MAX_NAME_BYTES} bytes, counting the objects \
         around it",
        preview(path)
    )))
}

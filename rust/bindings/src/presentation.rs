//! `shoal._core.presentation`.

use pyo3::prelude::*;

use crate::errors::detached;
use crate::filter_path;

#[pyfunction]
fn filter_paths(py: Python<'_>, json: &[u8], paths: Vec<String>) -> PyResult<Vec<u8>> {
    detached(py, || Ok(filter_path::filter(json, &paths)?))
}

#[pyfunction]
fn indented_size(json: &[u8]) -> usize {
    let (mut size, mut depth, mut in_string) = (json.len(), 0usize, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => _ = bytes.next(),
            (b':', false) => size += 1,
            (b'{' | b'[' | b',' | b']' | b'}', false) => {
                depth += usize::from(matches!(byte, b'{' | b'['));
                depth = depth.saturating_sub(usize::from(matches!(byte, b'}' | b']')));
                size += 1 + 2 * depth;
            }
            _ => {}
        }
    }
    size
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(filter_paths, module)?)?;
    module.add_function(wrap_pyfunction!(indented_size, module)?)
}

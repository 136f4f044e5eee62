//! `shoal._core.settings`.

use pyo3::prelude::*;
use pyo3::types::PyString;
use shoal_base::{OptionError, settings, units};

use crate::errors::guarded;
use crate::failure_from;

failure_from!(OptionError);

#[pyfunction]
fn index_settings_table() -> PyResult<Vec<u8>> {
    Ok(guarded(|| Ok(serde_json::to_vec(settings::TABLE)?))?)
}

#[pyfunction]
fn parse_seconds(text: &Bound<'_, PyString>) -> PyResult<f64> {
    let text = text.to_string_lossy().to_ascii_lowercase();
    let interval = guarded(|| Ok(units::parse_interval(&text)?))?;
    Ok(interval.map_or(-1.0, |interval| interval.as_secs_f64()))
}

#[pyfunction]
fn parse_bytes(text: &Bound<'_, PyString>) -> PyResult<i128> {
    let size = guarded(|| Ok(units::parse_bytes(&text.to_string_lossy())?))?;
    Ok(size.map_or(-1, i128::from))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(index_settings_table, module)?)?;
    module.add_function(wrap_pyfunction!(parse_seconds, module)?)?;
    module.add_function(wrap_pyfunction!(parse_bytes, module)?)
}

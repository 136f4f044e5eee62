//! `shoal._core.expression`.

use pyo3::prelude::*;
use serde_json::{Value, from_slice};
use shoal_base::memory::Reservation;

use crate::cancel::stoppable;

#[pyfunction]
fn evaluate(
    py: Python<'_>,
    expressions: &[u8],
    types: Vec<String>,
    rows: &[u8],
) -> PyResult<Vec<u8>> {
    stoppable(py, &Reservation::default(), || {
        let (expressions, rows): (Vec<Value>, Vec<Vec<Value>>) =
            (from_slice(expressions)?, from_slice(rows)?);
        Ok(serde_json::to_vec(&shoal_search::expression::evaluate(&expressions, &types, &rows)?)?)
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(evaluate, module)?)
}

//! `shoal._core.analysis`.

use pyo3::prelude::*;
use shoal_base::memory::Reservation;

use crate::cancel::stoppable;
use crate::failure_from;
use crate::mapping::PyMapping;
use crate::regex::Regex;

failure_from!(shoal_analysis::Error);

#[pyfunction]
fn analyze(py: Python<'_>, mapping: &PyMapping, body: &[u8]) -> PyResult<Vec<u8>> {
    stoppable(py, &Reservation::default(), || {
        let answer = mapping.0.analyzers().analyze(&shoal_mapping::read_json(body)?, |name| {
            let Some(field) = mapping.0.field(name) else { return Ok(None) };
            match &field.analyzer {
                Some(analyzer) => Ok(Some((analyzer.clone(), field.position_gap))),
                None => {
                    Err(format!("[{name}] is a {} field, and has no tokens", field.kind.name()))
                }
            }
        })?;
        Ok(answer.to_string().into_bytes())
    })
}

#[pyfunction]
fn terms(
    py: Python<'_>,
    mapping: &PyMapping,
    analyzer: &str,
    text: &str,
) -> PyResult<Vec<(String, u32)>> {
    stoppable(py, &Reservation::default(), || {
        let mut terms = Vec::new();
        mapping.0.analyzers().named(analyzer)?.for_each_term(text, |term, position| {
            terms.push((String::from_utf8_lossy(term).into_owned(), position));
        });
        Ok(terms)
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Regex>()?;
    module.add_function(wrap_pyfunction!(analyze, module)?)?;
    module.add_function(wrap_pyfunction!(terms, module)?)
}

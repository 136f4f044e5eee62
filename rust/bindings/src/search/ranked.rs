//! A search between its two phases.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyTuple};
use shoal_phases::{Brief, Lists, Search};

use super::mode::Mode;
use super::searcher::Searcher;
use crate::errors::{detached, guarded};

#[pyclass(module = "shoal._core.search", frozen)]
pub struct Ranked {
    pub searcher: Py<Searcher>,
    pub mode: Py<Mode>,
    pub search: Search,
}

#[pymethods]
impl Ranked {
    fn lists(&self) -> ListsArguments {
        lists(self.search.lists())
    }

    fn answer<'py>(&self, py: Python<'py>, order: Vec<u32>) -> PyResult<Bound<'py, PyBytes>> {
        let (searcher, mode) = (self.searcher.get(), self.mode.get());
        let answer = detached(py, || searcher.finish(&self.search, &order, mode))?;
        Ok(PyBytes::new(py, &answer))
    }

    fn brief<'py>(&self, py: Python<'py>, order: Vec<u32>) -> PyResult<Bound<'py, PyTuple>> {
        brief(py, self.searcher.get(), || self.search.brief(&order))
    }
}

pub type ListsArguments = (Vec<u8>, Vec<u8>, Vec<u8>, usize);

/// What the merge kernel takes.
pub fn lists(lists: Lists) -> ListsArguments {
    let offsets = lists.offsets.iter().flat_map(|offset| offset.to_ne_bytes()).collect();
    let starts = lists.starts.iter().flat_map(|start| start.to_ne_bytes()).collect();
    (lists.keys, offsets, starts, lists.wanted)
}

/// The total, the best score, and the hits' ids, scores and indices.
pub fn brief<'a, 'py>(
    py: Python<'py>,
    searcher: &Searcher,
    make: impl FnOnce() -> shoal_phases::Result<Brief<'a>>,
) -> PyResult<Bound<'py, PyTuple>> {
    let brief = guarded(|| Ok(make()?))?;
    let ids = PyList::new(py, brief.hits.iter().map(|hit| hit.0))?;
    let scores = PyList::new(py, brief.hits.iter().map(|hit| hit.1))?;
    let indices = PyList::new(py, brief.hits.iter().map(|hit| &searcher.names[hit.2]))?;
    (brief.total, brief.max_score, ids, scores, indices).into_pyobject(py)
}

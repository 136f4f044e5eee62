//! A search across nodes: the coordinator's side, and the hits that wait on a node to be fetched.

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyTuple;
use shoal_phases::spread::{self, Share};
use shoal_search::Fault;

use super::mode::Mode;
use super::ranked::{ListsArguments, brief, lists};
use super::searcher::Searcher;
use crate::errors::{detached, guarded};

#[pyclass(module = "shoal._core.search")]
pub struct Gathering {
    pub searcher: Py<Searcher>,
    pub mode: Py<Mode>,
    pub inner: spread::Gathering,
}

#[pymethods]
impl Gathering {
    #[getter]
    fn needs_statistics(&self) -> bool {
        self.inner.needs_statistics()
    }

    fn task(&self) -> Vec<u8> {
        self.inner.task()
    }

    fn add_statistics(&mut self, statistics: &[u8]) -> PyResult<()> {
        Ok(guarded(|| Ok(self.inner.add_statistics(statistics)?))?)
    }

    fn add_results(&mut self, py: Python<'_>, results: &[u8]) -> PyResult<Vec<usize>> {
        detached(py, || Ok(self.inner.add_results(results)?))
    }

    fn fail(&mut self, place: usize, node: String, kind: String, status: u16, reason: String) {
        self.inner.fail(place, Fault { node, kind, status, reason });
    }

    fn lists(&self) -> PyResult<ListsArguments> {
        Ok(lists(guarded(|| Ok(self.inner.lists()?))?))
    }

    fn restart(&mut self) {
        self.inner.restart();
    }

    fn choose(&mut self, order: Vec<u32>) {
        self.inner.choose(order);
    }

    fn wanted(&self, places: Vec<usize>) -> Vec<u8> {
        self.inner.wanted(&places)
    }

    fn add_hits(&mut self, py: Python<'_>, hits: &[u8]) -> PyResult<()> {
        detached(py, || Ok(self.inner.add_hits(hits)?))
    }

    fn groups(&self, py: Python<'_>) -> PyResult<Vec<Self>> {
        let wrap = |inner| Self {
            searcher: self.searcher.clone_ref(py),
            mode: self.mode.clone_ref(py),
            inner,
        };
        Ok(guarded(|| Ok(self.inner.groups()?))?.into_iter().map(wrap).collect())
    }

    fn answer(&mut self, py: Python<'_>, mut groups: Vec<PyRefMut<'_, Self>>) -> PyResult<Vec<u8>> {
        let groups = guarded(|| groups.iter_mut().map(|it| Ok(it.inner.hits()?)).collect())?;
        detached(py, || {
            let answer = self.inner.answer(groups, &self.mode.get().shape)?;
            self.searcher.get().advance(self.mode.get(), || self.inner.position());
            Ok(answer)
        })
    }

    fn brief<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        brief(py, self.searcher.get(), || self.inner.brief())
    }
}

#[pyclass(module = "shoal._core.search", frozen)]
pub struct Unfetched {
    /// By task.
    pub shares: Vec<Option<Share>>,
}

#[pymethods]
impl Unfetched {
    fn fetch(&self, py: Python<'_>, wanted: Vec<PyBackedBytes>) -> PyResult<Vec<Option<Vec<u8>>>> {
        let fetch = |(share, wanted): (&Option<Share>, &PyBackedBytes)| {
            Ok(share.as_ref().map(|share| share.fetch(wanted)).transpose()?)
        };
        detached(py, || self.shares.iter().zip(&wanted).map(fetch).collect())
    }
}

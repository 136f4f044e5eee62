//! The shards of one node that a name leads to.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyString, PyTuple};
use shoal_phases::{
    Error, IndexScope, IndexSettings, Position, Request, Run, Scope, Search, ShardScope, spread,
};
use shoal_pool::locks::Mutex;

use super::mode::Mode;
use super::now;
use super::ranked::{Ranked, brief};
use super::spread::{Gathering, Unfetched};
use crate::errors::{Failure, detached, guarded};
use crate::mapping::PyMapping;
use crate::shard::{PyRuntime, PyShard};

#[pyclass(module = "shoal._core.search", frozen)]
pub struct Searcher {
    runtime: Py<PyRuntime>,
    /// Of the indices, made once so that hits can share them.
    pub(super) names: Vec<Py<PyString>>,
    view: View,
}

enum View {
    /// Each search takes new snapshots of the copies, in place of the scope's.
    Live { scope: Scope, copies: Vec<Option<Py<PyShard>>> },
    /// A scroll keeps its `now` too, so that its pages agree on date math.
    Frozen { scope: Scope, since: i64, position: Mutex<Position> },
}

#[derive(FromPyObject)]
struct IndexArgument(
    Py<PyString>,
    Vec<String>,
    Py<PyMapping>,
    PyBackedBytes,
    Option<PyBackedBytes>,
    Vec<(u32, CopyArgument)>,
);

#[derive(FromPyObject)]
enum CopyArgument {
    Open(Py<PyShard>),
    Failed(String),
}

/// The ids and scores of several searches, end to end, and the number of hits of each.
type Flat = (Vec<String>, Vec<f64>, Vec<usize>);

#[pymethods]
impl Searcher {
    #[new]
    fn new(
        py: Python<'_>,
        runtime: Py<PyRuntime>,
        node: &str,
        indices: Vec<IndexArgument>,
    ) -> PyResult<Self> {
        let mut scope = Scope { node: node.into(), ..Scope::default() };
        let (mut names, mut copies) = (Vec::new(), Vec::new());
        for IndexArgument(name, aliases, mapping, settings, filter, shards) in indices {
            let text = name.to_str(py)?;
            let settings = guarded(|| {
                let filter = filter.map(|filter| serde_json::from_slice(&filter)).transpose()?;
                Ok(IndexSettings::new(text, aliases, &serde_json::from_slice(&settings)?, filter)?)
            })?;
            for (number, copy) in shards {
                let (copy, snapshot) = match copy {
                    CopyArgument::Open(shard) => (Some(shard), Ok(Arc::default())),
                    CopyArgument::Failed(reason) => {
                        (None, Err(Arc::new(Error::Unavailable(reason))))
                    }
                };
                scope.shards.push(ShardScope { index: names.len(), number, snapshot });
                copies.push(copy);
            }
            scope
                .indices
                .push(IndexScope { settings: settings.into(), mapping: mapping.get().0.clone() });
            names.push(name);
        }
        Ok(Self { runtime, names, view: View::Live { scope, copies } })
    }

    #[getter]
    fn shard_count(&self) -> usize {
        let (View::Live { scope, .. } | View::Frozen { scope, .. }) = &self.view;
        scope.shards.len()
    }

    fn frozen(&self, py: Python<'_>) -> PyResult<Self> {
        Ok(Self {
            runtime: self.runtime.clone_ref(py),
            names: self.names.iter().map(|name| name.clone_ref(py)).collect(),
            view: View::Frozen { scope: self.scope()?, since: now(), position: Mutex::default() },
        })
    }

    fn query(this: Py<Self>, py: Python<'_>, body: &[u8], mode: Py<Mode>) -> PyResult<Ranked> {
        let searcher = this.get();
        let search = detached(py, || searcher.search(body, mode.get()))?;
        Ok(Ranked { searcher: this, mode, search })
    }

    fn answer<'py>(
        &self,
        py: Python<'py>,
        body: &[u8],
        mode: &Mode,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let both_phases = || {
            let search = self.search(body, mode)?;
            self.finish(&search, &search.merge(), mode)
        };
        Ok(PyBytes::new(py, &detached(py, both_phases)?))
    }

    fn brief<'py>(
        &self,
        py: Python<'py>,
        body: &[u8],
        mode: &Mode,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let search = detached(py, || self.search(body, mode))?;
        brief(py, self, || search.brief(&search.merge()))
    }

    fn many(&self, py: Python<'_>, bodies: Vec<PyBackedBytes>, mode: &Mode) -> PyResult<Flat> {
        let one = |body: &[u8]| -> Result<Vec<(String, f64)>, Failure> {
            let search = self.search(body, mode)?;
            let hits = search.brief(&search.merge())?.hits.into_iter();
            Ok(hits.map(|(id, score, _)| (id.into(), score.unwrap_or(f64::NAN))).collect())
        };
        detached(py, || {
            let found = self.each(&bodies, one)?;
            let lengths = found.iter().map(Vec::len).collect();
            let (ids, scores) = found.into_iter().flatten().unzip();
            Ok((ids, scores, lengths))
        })
    }

    fn gather(
        this: Py<Self>,
        py: Python<'_>,
        body: &[u8],
        mode: Py<Mode>,
        ids_only: bool,
    ) -> PyResult<Gathering> {
        let (searcher, run) = (this.get(), this.get().run(mode.get()));
        let inner =
            detached(py, || Ok(spread::Gathering::new(body, searcher.scope()?, run, ids_only)?))?;
        Ok(Gathering { searcher: this, mode, inner })
    }

    fn statistics(&self, py: Python<'_>, tasks: Vec<PyBackedBytes>) -> PyResult<Vec<Vec<u8>>> {
        detached(py, || self.each(&tasks, |task| Ok(spread::statistics(task, self.scope()?)?)))
    }

    fn rank(
        &self,
        py: Python<'_>,
        tasks: Vec<PyBackedBytes>,
    ) -> PyResult<(Vec<Vec<u8>>, Option<Unfetched>)> {
        let rank = |task: &[u8]| Ok(spread::Share::rank(task, self.scope()?)?);
        let ranked = detached(py, || self.each(&tasks, rank))?;
        let (results, shares): (_, Vec<_>) = ranked.into_iter().unzip();
        let waits = shares.iter().any(Option::is_some);
        Ok((results, waits.then_some(Unfetched { shares })))
    }

    fn values(&self, py: Python<'_>, field: &str, body: &[u8]) -> PyResult<Vec<u8>> {
        detached(py, || {
            let values = shoal_phases::integer_values(body, field, &self.scope()?, now())?;
            let mut bytes = Vec::with_capacity(values.serialized_size());
            values.serialize_into(&mut bytes).expect("memory takes any write");
            Ok(bytes)
        })
    }

    fn explain(&self, py: Python<'_>, id: &str, body: &[u8]) -> PyResult<Option<(bool, Vec<u8>)>> {
        detached(py, || {
            let found = shoal_phases::explain(body, id, &self.scope()?, now())?;
            found.map(|(matched, why)| Ok((matched, serde_json::to_vec(&why)?))).transpose()
        })
    }

    fn validate(&self, py: Python<'_>, body: &[u8]) -> PyResult<Vec<(bool, String)>> {
        detached(py, || {
            let outcomes = shoal_phases::validate(body, &self.scope()?, now())?.into_iter();
            Ok(outcomes
                .map(|it| (it.is_ok(), it.unwrap_or_else(|error| error.to_string())))
                .collect())
        })
    }

    fn can_match(&self, py: Python<'_>, body: &[u8]) -> PyResult<Vec<bool>> {
        detached(py, || Ok(shoal_phases::matching_indices(body, &self.scope()?, now())?))
    }
}

impl Searcher {
    /// Fetches and writes the answer, and moves a scroll past it.
    pub(super) fn finish(
        &self,
        search: &Search,
        order: &[u32],
        mode: &Mode,
    ) -> Result<Vec<u8>, Failure> {
        let answer = search.answer(order, &mode.shape)?;
        self.advance(mode, || search.position(order));
        Ok(answer)
    }

    /// Moves a scroll on.
    pub(super) fn advance(&self, mode: &Mode, to: impl FnOnce() -> Position) {
        if let View::Frozen { position, .. } = &self.view
            && mode.run.scroll
        {
            *position.lock() = to();
        }
    }

    fn run(&self, mode: &Mode) -> Run {
        let (now, position) = match &self.view {
            View::Frozen { since, position, .. } if mode.run.scroll => {
                (*since, position.lock().clone())
            }
            _ => (now(), Position::default()),
        };
        Run { now, position, ..mode.run }
    }

    fn search(&self, body: &[u8], mode: &Mode) -> Result<Search, Failure> {
        Ok(Search::query(Request::parse(body)?, self.scope()?, self.run(mode))?)
    }

    /// Runs `work` on each of several requests in parallel.
    fn each<T: Send>(
        &self,
        requests: &[PyBackedBytes],
        work: impl Fn(&[u8]) -> Result<T, Failure> + Sync,
    ) -> Result<Vec<T>, Failure> {
        let pool = self.runtime.get().inner()?.pool();
        pool.map(requests.iter(), |it| work(it)).into_iter().collect()
    }

    fn scope(&self) -> Result<Scope, Failure> {
        let (View::Live { scope, .. } | View::Frozen { scope, .. }) = &self.view;
        let mut scope = Scope { pool: self.runtime.get().inner()?.pool(), ..scope.clone() };
        if let View::Live { copies, .. } = &self.view {
            for (shard, copy) in scope.shards.iter_mut().zip(copies) {
                if let Some(copy) = copy {
                    shard.snapshot = Ok(copy.get().inner()?.snapshot());
                }
            }
        }
        Ok(scope)
    }
}

//! `Shard`.

use std::sync::Arc;
use std::time::Duration;

use pyo3::prelude::*;
use serde_json::Value;
use shoal_mapping::wildcard_match;
use shoal_shard::{Condition, FsDirectory, Operation, Outcome, Settings, Shard, Stamp, Written};

use super::owned::Owned;
use super::{PyRuntime, action};
use crate::errors::{Failure, detached};
use crate::mapping::PyMapping;

type Got = (Option<Vec<u8>>, u64, u64, u64, Option<String>, Option<Vec<u8>>);

#[derive(IntoPyObject)]
enum Answer {
    Done(&'static str, u64, u64, u64, Option<Vec<u8>>),
    #[pyo3(transparent)]
    NeedsMapping(Vec<u8>),
}

#[pyclass(name = "Shard", module = "shoal._core.shard", frozen)]
pub struct PyShard(Owned<Shard>);

impl PyShard {
    /// The shard, unless it is closed or belongs to the parent process.
    pub fn inner(&self) -> Result<&Shard, Failure> {
        let shard = self.0.get()?;
        shard.ensure_open()?;
        Ok(shard)
    }

    fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Shard) -> shoal_shard::Result<T> + Send,
    ) -> PyResult<T> {
        detached(py, || Ok(work(self.0.get()?)?))
    }
}

fn read_settings(json: &[u8]) -> Result<Settings, Failure> {
    serde_json::from_slice(json)
        .map_err(|error| Failure::illegal_argument(format!("bad settings for a shard: {error}")))
}

/// Those of the stored fields that match a pattern.
fn select_fields(stored: &[u8], patterns: &[String]) -> Vec<u8> {
    let mut fields = shoal_mapping::stored_in_row(stored, 0);
    fields.retain(|name, _| patterns.iter().any(|pattern| wildcard_match(pattern, name)));
    Value::from(fields).to_string().into()
}

#[pymethods]
impl PyShard {
    #[staticmethod]
    #[pyo3(signature = (runtime, path, mapping, settings, primary_term=1))]
    fn create(
        py: Python<'_>,
        runtime: &PyRuntime,
        path: std::path::PathBuf,
        mapping: &PyMapping,
        settings: &[u8],
        primary_term: u64,
    ) -> PyResult<Self> {
        detached(py, || {
            let (runtime, settings) = (runtime.inner()?, read_settings(settings)?);
            let directory = Arc::new(FsDirectory::create_all(path)?);
            let shard =
                Shard::create(runtime, directory, mapping.0.clone(), settings, primary_term)?;
            Ok(Self(Owned::new(shard)))
        })
    }

    #[staticmethod]
    #[pyo3(signature = (runtime, path, mapping, settings, primary_term=1, *, up_to=None))]
    fn open(
        py: Python<'_>,
        runtime: &PyRuntime,
        path: std::path::PathBuf,
        mapping: &PyMapping,
        settings: &[u8],
        primary_term: u64,
        up_to: Option<i64>,
    ) -> PyResult<Self> {
        detached(py, || {
            let (runtime, settings) = (runtime.inner()?, read_settings(settings)?);
            let directory = Arc::new(FsDirectory::new(path)?);
            if let Some(seq_no) = up_to {
                Shard::roll_back(directory.clone(), seq_no)?;
            }
            let shard = Shard::open(runtime, directory, mapping.0.clone(), settings, primary_term)?;
            Ok(Self(Owned::new(shard)))
        })
    }

    fn set_mapping(&self, mapping: &PyMapping) -> PyResult<()> {
        self.0.get()?.set_mapping(mapping.0.clone());
        Ok(())
    }

    fn set_settings(&self, py: Python<'_>, settings: &[u8]) -> PyResult<()> {
        detached(py, || {
            self.0.get()?.set_settings(read_settings(settings)?);
            Ok(())
        })
    }

    #[pyo3(signature = (
        op, id, body=b"".as_slice(), routing=None, *,
        if_seq_no=None, if_primary_term=None, version=None, version_type=None, sync=true,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn write(
        &self,
        py: Python<'_>,
        op: &str,
        id: &str,
        body: &[u8],
        routing: Option<&str>,
        if_seq_no: Option<u64>,
        if_primary_term: Option<u64>,
        version: Option<u64>,
        version_type: Option<&str>,
        sync: bool,
    ) -> PyResult<Answer> {
        let action = action(op)?;
        self.run(py, |shard| {
            let condition = Condition::new(if_seq_no, if_primary_term, version, version_type)?;
            let write = if sync { Shard::write } else { Shard::write_unsynced };
            Ok(match write(shard, Operation { action, id, routing, body, condition })? {
                Written::NeedsMapping(update) => Answer::NeedsMapping(update.to_string().into()),
                Written::Done(Outcome { effect, stamp, source }) => Answer::Done(
                    effect.name(),
                    stamp.version,
                    stamp.seq_no,
                    stamp.primary_term,
                    source,
                ),
            })
        })
    }

    #[pyo3(signature = (id, *, realtime=true, stored_fields=None))]
    fn get(
        &self,
        py: Python<'_>,
        id: &str,
        realtime: bool,
        stored_fields: Option<Vec<String>>,
    ) -> PyResult<Option<Got>> {
        detached(py, || {
            let Some(document) = self.0.get()?.get(id, realtime)? else { return Ok(None) };
            let Stamp { version, seq_no, primary_term, .. } = document.stamp;
            let fields = stored_fields.map(|names| select_fields(&document.stored_fields, &names));
            let source = Some(document.source).filter(|source| !source.is_empty());
            Ok(Some((source, version, seq_no, primary_term, document.routing, fields)))
        })
    }

    #[pyo3(signature = (*, as_set=false))]
    fn sync(&self, py: Python<'_>, as_set: bool) -> PyResult<()> {
        self.run(py, if as_set { Shard::sync_as_set } else { Shard::sync })
    }

    fn refresh(&self, py: Python<'_>) -> PyResult<()> {
        self.run(py, Shard::refresh)
    }

    #[getter]
    fn max_seq_no(&self, py: Python<'_>) -> PyResult<i64> {
        self.run(py, Shard::max_seq_no)
    }

    #[pyo3(signature = (timeout, seq_no=None))]
    fn wait_for_refresh(
        &self,
        py: Python<'_>,
        timeout: f64,
        seq_no: Option<i64>,
    ) -> PyResult<bool> {
        let timeout = Duration::try_from_secs_f64(timeout.max(0.0)).unwrap_or(Duration::MAX);
        self.run(py, |shard| {
            shard.wait_for_refresh(seq_no.map_or_else(|| shard.max_seq_no(), Ok)?, timeout)
        })
    }

    fn checkpoints(&self, py: Python<'_>) -> PyResult<(i64, i64, i64)> {
        self.run(py, Shard::checkpoints).map(|it| (it.max_seq_no, it.synced, it.global))
    }

    fn set_checkpoints(
        &self,
        py: Python<'_>,
        global_checkpoint: i64,
        retain_after: i64,
    ) -> PyResult<()> {
        self.run(py, |shard| shard.set_checkpoints(global_checkpoint, retain_after))
    }

    fn terms(&self, py: Python<'_>) -> PyResult<Vec<(u64, u64)>> {
        self.run(py, Shard::terms)
    }

    fn set_term(&self, py: Python<'_>, term: u64) -> PyResult<()> {
        self.run(py, |shard| shard.set_term(term))
    }

    fn read_log(
        &self,
        py: Python<'_>,
        after: i64,
        max_bytes: usize,
    ) -> PyResult<Option<(Vec<u8>, i64)>> {
        self.run(py, |shard| shard.read_log(after, max_bytes))
    }

    fn append(&self, py: Python<'_>, records: &[u8]) -> PyResult<()> {
        self.run(py, |shard| shard.append(records))
    }

    fn flush(&self, py: Python<'_>) -> PyResult<()> {
        self.run(py, Shard::flush)
    }

    #[pyo3(signature = (max_num_segments=None, *, only_expunge_deletes=false))]
    fn force_merge(
        &self,
        py: Python<'_>,
        max_num_segments: Option<usize>,
        only_expunge_deletes: bool,
    ) -> PyResult<()> {
        self.run(py, |shard| shard.force_merge(max_num_segments, only_expunge_deletes))
    }

    fn stats(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        self.run(py, |shard| Ok(shard.stats()?.to_string().into()))
    }

    fn segments(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        self.run(py, |shard| Ok(Value::from(shard.segments()?).to_string().into()))
    }

    #[getter]
    fn failure(&self) -> PyResult<Option<&str>> {
        Ok(self.0.get()?.failure())
    }

    fn check(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.run(py, |shard| Ok(shard.check()?.iter().map(ToString::to_string).collect()))
    }

    fn backup(&self, py: Python<'_>, path: std::path::PathBuf) -> PyResult<()> {
        self.run(py, |shard| shard.backup(Arc::new(FsDirectory::create_all(path)?)))
    }

    #[pyo3(signature = (*, flush=true))]
    fn close(&self, py: Python<'_>, flush: bool) -> PyResult<()> {
        self.run(py, |shard| shard.close(flush))
    }
}

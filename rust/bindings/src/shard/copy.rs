//! One copy of a shard, as the Python class `Shard`.

use std::os::fd::{BorrowedFd, RawFd};
use std::sync::Arc;
use std::time::Duration;

use pyo3::prelude::*;
use serde_json::Value;
use shoal_mapping::wildcard_match;
use shoal_shard::{
    Condition, Document, FsDirectory, LogChunk, Operation, Outcome, Settings, Shard, Spool,
    SpooledFile, Stamp, Written,
};

use super::owned::Owned;
use super::{PyRuntime, action, stats};
use crate::errors::{Failure, detached};
use crate::mapping::PyMapping;
use crate::record::{Record, record};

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
    let given: serde_json::Value = serde_json::from_slice(json)?;
    Ok(Settings::from_json(&given["index"], given["replicated"] == true)?)
}

/// The stored fields that match a pattern, as a JSON object, if there are any.
fn select_fields(stored: &[u8], patterns: &[String]) -> Option<Vec<u8>> {
    let mut fields = shoal_mapping::stored_in_row(stored, 0);
    fields.retain(|name, _| patterns.iter().any(|pattern| wildcard_match(pattern, name)));
    (!fields.is_empty()).then(|| Value::from(fields).to_string().into())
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
    #[pyo3(signature = (runtime, path, mapping, settings, primary_term=1, *, up_to=None, read_only=false))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn open(
        py: Python<'_>,
        runtime: &PyRuntime,
        path: std::path::PathBuf,
        mapping: &PyMapping,
        settings: &[u8],
        primary_term: u64,
        up_to: Option<i64>,
        read_only: bool,
    ) -> PyResult<Self> {
        detached(py, || {
            let (runtime, settings) = (runtime.inner()?, read_settings(settings)?);
            let directory = Arc::new(if read_only {
                FsDirectory::read_only(path)?
            } else {
                FsDirectory::new(path)?
            });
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
    fn write<'py>(
        &self,
        py: Python<'py>,
        op: &str,
        id: &str,
        body: &[u8],
        routing: Option<&str>,
        if_seq_no: Option<u64>,
        if_primary_term: Option<u64>,
        version: Option<u64>,
        version_type: Option<&str>,
        sync: bool,
    ) -> PyResult<Record<'py>> {
        let action = action(op)?;
        let written = self.run(py, |shard| {
            let condition = Condition::new(if_seq_no, if_primary_term, version, version_type)?;
            let write = if sync { Shard::write } else { Shard::write_unsynced };
            write(shard, Operation { action, id, routing, body, condition })
        })?;
        match written {
            Written::NeedsMapping(update) => {
                record!(py, shard::NeedsMapping { update: update.to_string().into_bytes() })
            }
            Written::Done(Outcome { effect, stamp, source }) => {
                let (result, Stamp { version, seq_no, primary_term, .. }) = (effect.name(), stamp);
                record!(py, shard::AppliedWrite { result, version, seq_no, primary_term, source })
            }
        }
    }

    #[pyo3(signature = (id, *, realtime=true, stored_fields=None))]
    fn get<'py>(
        &self,
        py: Python<'py>,
        id: &str,
        realtime: bool,
        stored_fields: Option<Vec<String>>,
    ) -> PyResult<Option<Record<'py>>> {
        let found = self.run(py, |shard| {
            let Some(document) = shard.get(id, realtime)? else { return Ok(None) };
            let fields =
                stored_fields.and_then(|names| select_fields(&document.stored_fields, &names));
            Ok(Some((document, fields)))
        })?;
        let Some((Document { stamp, routing, source, .. }, fields)) = found else {
            return Ok(None);
        };
        let Stamp { version, seq_no, primary_term, .. } = stamp;
        let source = (!source.is_empty()).then_some(source);
        record!(
            py,
            shard::StoredDocument { source, version, seq_no, primary_term, routing, fields }
        )
        .map(Some)
    }

    #[pyo3(signature = (*, if_durable=false))]
    fn sync(&self, py: Python<'_>, if_durable: bool) -> PyResult<()> {
        self.run(py, if if_durable { Shard::sync_if_durable } else { Shard::sync })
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

    fn checkpoints<'py>(&self, py: Python<'py>) -> PyResult<Record<'py>> {
        stats::checkpoints(py, self.run(py, Shard::checkpoints)?)
    }

    fn set_checkpoints(
        &self,
        py: Python<'_>,
        global_checkpoint: i64,
        retain_after: i64,
    ) -> PyResult<()> {
        self.run(py, |shard| shard.set_checkpoints(global_checkpoint, retain_after))
    }

    fn terms<'py>(&self, py: Python<'py>) -> PyResult<Vec<Record<'py>>> {
        let record = |(term, first_seq_no)| record!(py, shard::TermStart { term, first_seq_no });
        self.run(py, Shard::terms)?.into_iter().map(record).collect()
    }

    fn set_term(&self, py: Python<'_>, term: u64) -> PyResult<()> {
        self.run(py, |shard| shard.set_term(term))
    }

    fn read_log<'py>(
        &self,
        py: Python<'py>,
        after: i64,
        max_bytes: usize,
    ) -> PyResult<Option<Record<'py>>> {
        let record = |LogChunk { records, last_seq_no }| {
            record!(py, shard::LogChunk { records, last_seq_no })
        };
        self.run(py, |shard| shard.read_log(after, max_bytes))?.map(record).transpose()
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

    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Record<'py>> {
        stats::stats(py, self.run(py, Shard::stats)?)
    }

    fn segments<'py>(&self, py: Python<'py>) -> PyResult<Vec<Record<'py>>> {
        self.run(py, Shard::segments)?.iter().map(|segment| stats::segment(py, segment)).collect()
    }

    #[getter]
    fn failure(&self) -> PyResult<Option<&str>> {
        Ok(self.0.get()?.failure())
    }

    fn check_in_place(&self, py: Python<'_>) -> PyResult<()> {
        detached(py, || self.0.get().map(Shard::check_in_place))
    }

    fn check(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.run(py, |shard| Ok(shard.check()?.iter().map(ToString::to_string).collect()))
    }

    fn backup(&self, py: Python<'_>, path: std::path::PathBuf) -> PyResult<()> {
        self.run(py, |shard| shard.backup(Arc::new(FsDirectory::create_all(path)?)))
    }

    fn spool<'py>(&self, py: Python<'py>, descriptor: RawFd) -> PyResult<Vec<Record<'py>>> {
        // SAFETY: the caller keeps the file open during the call.
        let file = unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned()?;
        let spool = Spool::new(file.into());
        self.run(py, |shard| shard.backup(Arc::new(spool.clone())))?;
        let record = |SpooledFile { name, offset, length }| {
            record!(py, shard::SpooledFile { name, offset, length })
        };
        spool.files().into_iter().map(record).collect()
    }

    #[pyo3(signature = (*, flush=true))]
    fn close(&self, py: Python<'_>, flush: bool) -> PyResult<()> {
        self.run(py, |shard| shard.close(flush))
    }
}

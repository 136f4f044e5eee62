//! `shoal._core.table`.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyOverflowError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDateTime, PyInt, PyList, PyString, PyTzInfo};
use serde_json::from_slice;
use shoal_base::calendar::Civil;
use shoal_base::memory::Reservation;
use shoal_phases::TablePage;
use shoal_search::expression::evaluate;
use shoal_search::table::{self, Cast, Cell, Cells};

use crate::cancel::stoppable;
use crate::errors::Failure;
use crate::record::{Record, record};

#[pyclass(module = "shoal._core.table", frozen)]
pub struct Table {
    inner: table::Table,
    /// What making the table left allocated, and the same for the tables that it may share
    /// columns or texts with.
    memory: Vec<Reservation>,
}

impl Table {
    fn derive(
        &self,
        py: Python<'_>,
        make: impl FnOnce(&table::Table) -> Result<table::Table, Failure> + Send,
    ) -> PyResult<Self> {
        let memory = Reservation::default();
        let inner = stoppable(py, &memory, || make(&self.inner))?;
        Ok(Self { inner, memory: self.memory.iter().cloned().chain([memory]).collect() })
    }
}

#[pymethods]
impl Table {
    #[new]
    fn new(rows: usize) -> Self {
        Self { inner: table::Table::new(rows, Vec::new()), memory: Vec::new() }
    }

    fn __len__(&self) -> usize {
        self.inner.rows()
    }

    fn cast(&self, py: Python<'_>, casts: &[u8]) -> PyResult<Self> {
        self.derive(py, |table| {
            let casts = table.columns().iter().zip(from_slice::<Vec<Cast>>(casts)?);
            let columns = casts.map(|(cells, cast)| cells.cast(cast));
            Ok(table::Table::new(table.rows(), columns.collect()))
        })
    }

    fn computed(&self, py: Python<'_>, expressions: &[u8], types: Vec<String>) -> PyResult<Self> {
        self.derive(py, |table| Ok(evaluate(&from_slice::<Vec<_>>(expressions)?, &types, table)?))
    }

    fn filtered(&self, py: Python<'_>, condition: &Self) -> PyResult<Self> {
        self.derive(py, |table| Ok(table.filter(&condition.inner.columns()[0])))
    }

    fn sorted(&self, py: Python<'_>, order: &[u8], limit: Option<usize>) -> PyResult<Self> {
        let limit = limit.unwrap_or(usize::MAX);
        self.derive(py, |table| Ok(table.sorted(&from_slice::<Vec<_>>(order)?, limit)))
    }

    fn distinct(&self, py: Python<'_>) -> PyResult<Self> {
        self.derive(py, |table| Ok(table.distinct()))
    }

    fn followed_by(&self, py: Python<'_>, other: &Self) -> PyResult<Self> {
        let memory = Reservation::default();
        let inner = stoppable(py, &memory, || Ok(self.inner.concat(&other.inner)))?;
        Ok(Self { inner, memory: vec![memory] })
    }

    fn text_size(&self, column: usize) -> usize {
        let length = |cell| if let Cell::Text(text) = cell { text.len() } else { 0 };
        self.inner.columns()[column].iter().map(length).sum()
    }

    fn rows<'py>(
        &self,
        py: Python<'py>,
        start: usize,
        stop: usize,
        width: usize,
    ) -> PyResult<Bound<'py, PyList>> {
        let rows = start..stop.min(self.inner.rows());
        let columns = self.inner.columns().iter().take(width);
        let mut columns: Vec<_> = columns.map(|cells| Objects::new(cells, rows.len())).collect();
        let _paused = PausedCollector::new(py);
        let row = |row| Row(PyList::new(py, columns.iter_mut().map(|column| column.get(py, row))));
        PyList::new(py, rows.map(row))
    }
}

/// A row that has been made, or the error in making it.
struct Row<'py>(PyResult<Bound<'py, PyList>>);

impl<'py> IntoPyObject<'py> for Row<'py> {
    type Target = PyList;
    type Output = Bound<'py, PyList>;
    type Error = PyErr;

    fn into_pyobject(self, _py: Python<'py>) -> PyResult<Self::Output> {
        self.0
    }
}

/// A column's cells as Python objects. Where texts repeat, each is made once.
struct Objects<'a, 'py> {
    cells: &'a Cells,
    texts: Vec<Option<Bound<'py, PyAny>>>,
}

impl<'a, 'py> Objects<'a, 'py> {
    fn new(cells: &'a Cells, rows: usize) -> Self {
        let kept = if cells.text_count() <= rows { cells.text_count() } else { 0 };
        Self { cells, texts: vec![None; kept] }
    }

    #[inline]
    fn get(&mut self, py: Python<'py>, row: usize) -> Bound<'py, PyAny> {
        let made = match self.cells.get(row) {
            Cell::Null => return py.None().into_bound(py),
            Cell::Boolean(flag) => flag.into_bound_py_any(py),
            Cell::Long(number) => number.into_bound_py_any(py),
            Cell::Unsigned(number) => number.into_bound_py_any(py),
            Cell::Double(number) => number.into_bound_py_any(py),
            Cell::Text(text) => {
                let make = || PyString::new(py, &String::from_utf8_lossy(text)).into_any();
                return match self.texts.get_mut(self.cells.text_place(row)) {
                    Some(kept) => kept.get_or_insert_with(make).clone(),
                    None => make(),
                };
            }
        };
        made.expect("a number converts")
    }
}

/// Keeps Python's cycle collector from walking the new rows again and again. It lasts only while
/// this thread has the GIL and runs no Python code, so nothing else can see it.
struct PausedCollector<'py> {
    was_enabled: bool,
    _gil: Python<'py>,
}

impl<'py> PausedCollector<'py> {
    fn new(py: Python<'py>) -> Self {
        // SAFETY: the thread has the GIL.
        Self { was_enabled: unsafe { pyo3::ffi::PyGC_Disable() } != 0, _gil: py }
    }
}

impl Drop for PausedCollector<'_> {
    fn drop(&mut self) {
        if self.was_enabled {
            // SAFETY: the thread has the GIL, since the token outlives this value.
            unsafe { pyo3::ffi::PyGC_Enable() };
        }
    }
}

#[pyfunction]
fn read_page<'py>(py: Python<'py>, answer: &[u8]) -> PyResult<Record<'py>> {
    let memory = Reservation::default();
    let TablePage { table, total, scroll_id, after } = stoppable(py, &memory, || {
        shoal_base::cancel::check_room(answer.len());
        Ok(TablePage::decode(answer)?)
    })?;
    let table = Table { inner: table, memory: vec![memory] };
    record!(py, table::Page { table, total, scroll_id, after })
}

#[pyfunction]
fn convert_dates(rows: &Bound<'_, PyList>, place: usize) -> PyResult<()> {
    let py = rows.py();
    let (class, utc) = (py.get_type::<PyDateTime>(), PyTzInfo::utc(py)?);
    for (at, row) in rows.iter().enumerate() {
        if at % 4096 == 0 {
            py.check_signals()?;
        }
        let row = row.cast_into::<PyList>()?;
        let Ok(millis) = row.get_item(place)?.cast_into_exact::<PyInt>() else { continue };
        let Civil { year, time } = Civil::of(millis.extract()?);
        if !(1..=9999).contains(&year) {
            return Err(PyOverflowError::new_err("the year is out of range"));
        }
        // These are the ten bytes of a pickled `datetime`, which it reads quicker than arguments.
        let mut state = [0; 10];
        state[..2].copy_from_slice(&(year as u16).to_be_bytes());
        let fields = [time.month(), time.day(), time.hour(), time.minute(), time.second()];
        state[2..7].copy_from_slice(&fields.map(i8::cast_unsigned));
        state[7..].copy_from_slice(&(time.subsec_nanosecond() / 1000).to_be_bytes()[1..]);
        row.set_item(place, class.call1((PyBytes::new(py, &state), &*utc))?)?;
    }
    Ok(())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Table>()?;
    module.add_function(wrap_pyfunction!(convert_dates, module)?)?;
    module.add_function(wrap_pyfunction!(read_page, module)?)
}

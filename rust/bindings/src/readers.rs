//! `shoal._core.readers`.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use shoal_base::DateFormat;
use shoal_readers as readers;
use shoal_readers::{
    Column, Decimal, Documents, Fractions, Kind, Layout, Order, Placeholder, Refused,
};

use crate::errors::{Failure, detached};
use crate::record::{Record, record};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<ArraySplitter>()?;
    module.add_class::<Converter>()?;
    module.add_class::<DatedName>()?;
    module.add_class::<Survey>()?;
    module.add_function(wrap_pyfunction!(nan_as_null, module)?)?;
    module.add_function(wrap_pyfunction!(outline, module)?)?;
    module.add_function(wrap_pyfunction!(widen_floats, module)?)?;
    module.add_function(wrap_pyfunction!(whole_items, module)?)
}

fn refused(py: Python<'_>, Refused { line, reason, text }: Refused) -> PyResult<Record<'_>> {
    record!(py, readers::Refused { line, reason, text })
}

fn all_refused(py: Python<'_>, rows: Vec<Refused>) -> PyResult<Vec<Record<'_>>> {
    rows.into_iter().map(|row| refused(py, row)).collect()
}

fn maybe_refused(py: Python<'_>, fault: Option<Refused>) -> PyResult<Option<Record<'_>>> {
    fault.map(|fault| refused(py, fault)).transpose()
}

fn documents(py: Python<'_>, found: Documents, fault: Option<Refused>) -> PyResult<Record<'_>> {
    let lines: Vec<u8> = found.lines.iter().flat_map(|line| line.to_ne_bytes()).collect();
    let (refused, fault) = (all_refused(py, found.refused)?, maybe_refused(py, fault)?);
    record!(py, readers::Documents { data: found.data, lines, refused, fault })
}

fn finding<'py>(py: Python<'py>, found: &readers::Finding) -> PyResult<Record<'py>> {
    let example = |example: &Option<(u64, String)>| {
        example
            .as_ref()
            .map(|(line, cell)| record!(py, readers::Example { line, cell }))
            .transpose()
    };
    let fit = |fit: &readers::Fit| {
        let (ambiguous, misfit) = (example(&fit.ambiguous)?, example(&fit.misfit)?);
        record!(py, readers::Fit { cells: fit.cells, by_notation: fit.by_way, ambiguous, misfit })
    };
    record!(
        py,
        readers::Finding {
            cells: found.cells,
            booleans: found.booleans,
            numbers: fit(&found.numbers)?,
            dates: fit(&found.dates)?,
            fractional: found.fractional,
            code_like: found.is_code_like(),
            versions_collide: found.versions.collide(),
            shows_decimal_comma: found.shows_decimal_comma,
            list_like: example(&found.list_like)?,
            doubtful_year: example(&found.doubtful_year)?,
        }
    )
}

/// Read by attribute from the record of the same name.
#[derive(FromPyObject)]
struct RowLayout {
    delimiter: u8,
    header: Vec<String>,
    first_line: u64,
}

impl From<RowLayout> for Layout {
    fn from(RowLayout { delimiter, header, first_line }: RowLayout) -> Self {
        Self { delimiter, header, first_line }
    }
}

/// Read by attribute from the record of the same name.
#[derive(FromPyObject)]
struct ColumnPlan {
    name: String,
    kind: String,
    notations: Vec<usize>,
    date_format: Option<String>,
}

fn date_format(spec: Option<String>) -> Result<Option<DateFormat>, Failure> {
    Ok(spec.map(|spec| DateFormat::new(&spec)).transpose()?)
}

#[pyclass(module = "shoal._core.readers")]
struct Survey(readers::Survey);

#[pymethods]
impl Survey {
    #[new]
    fn new(layout: RowLayout) -> Self {
        Self(readers::Survey::new(layout.into()))
    }

    fn feed<'py>(&mut self, py: Python<'py>, block: &[u8]) -> PyResult<Option<Record<'py>>> {
        maybe_refused(py, detached(py, || Ok(self.0.feed(block).err()))?)
    }

    fn findings<'py>(&self, py: Python<'py>) -> PyResult<Vec<Record<'py>>> {
        self.0.findings.iter().map(|found| finding(py, found)).collect()
    }

    fn finish(&mut self) -> Vec<(u64, &'static str)> {
        self.0.finish()
    }
}

#[pyclass(module = "shoal._core.readers")]
struct Converter(readers::Converter);

#[pymethods]
impl Converter {
    #[new]
    #[pyo3(signature = (layout, columns, *, left_out, surveyed_whole, base_year))]
    fn new(
        py: Python<'_>,
        layout: RowLayout,
        columns: Vec<ColumnPlan>,
        left_out: Vec<(u64, String)>,
        surveyed_whole: bool,
        base_year: Option<i16>,
    ) -> PyResult<Self> {
        let column = |ColumnPlan { name, kind, notations, date_format: format }| {
            let number = |fractions| Kind::Number {
                fractions,
                decimals: notations.iter().map(|&notation| Decimal::ALL[notation]).collect(),
            };
            let kind = match &*kind {
                "text" => Kind::Text,
                "unknown" => Kind::Unknown,
                "boolean" => Kind::Boolean,
                "whole" => number(Fractions::Refused),
                "widening" => number(Fractions::KeptUnlessZero),
                "number" => number(Fractions::Kept),
                "date" => Kind::Date {
                    format: date_format(format)?,
                    orders: notations.iter().map(|&notation| Order::ALL[notation]).collect(),
                    base_year,
                },
                _ => return Err(Failure::illegal_argument(format!("no column is a [{kind}]"))),
            };
            Ok(Column { name, kind })
        };
        let columns = detached(py, || columns.into_iter().map(column).collect())?;
        Ok(Self(readers::Converter::new(layout.into(), columns, left_out, surveyed_whole)))
    }

    fn feed<'py>(&mut self, py: Python<'py>, block: &[u8]) -> PyResult<Record<'py>> {
        match detached(py, || Ok(self.0.feed(block)))? {
            Ok(found) => documents(py, found, None),
            Err(fault) => documents(py, Documents::default(), Some(fault)),
        }
    }
}

#[pyclass(module = "shoal._core.readers")]
struct ArraySplitter(readers::ArraySplitter);

#[pymethods]
impl ArraySplitter {
    #[new]
    fn new(records: Option<String>) -> Self {
        Self(readers::ArraySplitter::new(records))
    }

    fn feed<'py>(&mut self, py: Python<'py>, block: &[u8]) -> PyResult<Record<'py>> {
        let (found, fault) = detached(py, || Ok(self.0.feed(block)))?;
        documents(py, found, fault)
    }
}

#[pyclass(module = "shoal._core.readers", frozen)]
struct DatedName(readers::DatedName);

#[pymethods]
impl DatedName {
    #[new]
    #[pyo3(signature = (*, before, field, pattern, after, format))]
    fn new(
        before: String,
        field: String,
        pattern: String,
        after: String,
        format: Option<String>,
    ) -> PyResult<Self> {
        let wrong = format!("the date pattern [{pattern}] in the index's name is wrong");
        let date = Placeholder { field, pattern, format: date_format(format)? };
        let name = readers::DatedName::new(before, date, after);
        Ok(Self(name.map_err(|cause| Failure::illegal_argument(format!("{wrong}: {cause}")))?))
    }

    fn at(&self, millis: i64) -> PyResult<String> {
        Ok(self.0.at(millis).map_err(Failure::illegal_argument)?)
    }

    fn split<'py>(&self, py: Python<'py>, data: &[u8], lines: Lines<'py>) -> PyResult<Record<'py>> {
        let (parts, refusals) = match lines {
            Lines::From(first) => detached(py, || Ok(self.0.split(data, first..)))?,
            Lines::Packed(packed) => {
                let each = packed.as_bytes().as_chunks().0.iter().copied().map(u64::from_ne_bytes);
                detached(py, || Ok(self.0.split(data, each)))?
            }
        };
        let by_index = PyDict::new(py);
        for (name, part) in parts {
            by_index.set_item(name, documents(py, part, None)?)?;
        }
        record!(py, readers::DatedDocuments { by_index, refused: all_refused(py, refusals)? })
    }
}

#[derive(FromPyObject)]
enum Lines<'py> {
    From(u64),
    Packed(Bound<'py, PyBytes>),
}

#[pyfunction]
fn nan_as_null<'py>(py: Python<'py>, data: Bound<'py, PyBytes>) -> PyResult<Bound<'py, PyBytes>> {
    let bytes = data.as_bytes();
    let changed = detached(py, || Ok(readers::nan_as_null(bytes)))?;
    Ok(changed.map_or(data, |changed| PyBytes::new(py, &changed)))
}

#[pyfunction]
fn outline(py: Python<'_>, head: &[u8]) -> PyResult<Vec<(String, u64)>> {
    detached(py, || Ok(readers::outline(head)))
}

#[pyfunction]
fn widen_floats<'py>(py: Python<'py>, floats: &[u8]) -> Bound<'py, PyBytes> {
    let mut scratch = String::new();
    let widen = |bytes: &[u8; 4]| readers::widen(f32::from_ne_bytes(*bytes), &mut scratch);
    let doubles: Vec<u8> =
        floats.as_chunks().0.iter().map(widen).flat_map(f64::to_ne_bytes).collect();
    PyBytes::new(py, &doubles)
}

#[pyfunction]
fn whole_items<'py>(py: Python<'py>, data: &[u8]) -> PyResult<Record<'py>> {
    let (length, names, fault) = detached(py, || Ok(readers::whole_items(data)))?;
    let (indices, fault) = (Vec::from_iter(names), maybe_refused(py, fault)?);
    record!(py, readers::WholeItems { length, indices, fault })
}

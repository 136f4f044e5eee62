//! `shoal._core.readers`.

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use shoal_mapping::DateFormat;
use shoal_readers as readers;
use shoal_readers::{Column, Decimal, Documents, Kind, Layout, Order, Placeholder, Refused};

use crate::errors::{Failure, detached};

type RefusedTuple = (u64, String, String);
type DocumentsTuple<'py> = (Bound<'py, PyBytes>, Bound<'py, PyBytes>, Vec<RefusedTuple>);
type Part<'py> = (String, DocumentsTuple<'py>);
type LayoutTuple = (u8, Vec<String>, u64);
type Example = Option<(u64, String)>;
type FitTuple = (u64, [u64; 3], Example, Example);
type FindingTuple = (u64, u64, FitTuple, FitTuple, [bool; 2], bool);

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<ArraySplitter>()?;
    module.add_class::<Converter>()?;
    module.add_class::<DatedName>()?;
    module.add_class::<Survey>()?;
    module.add_function(wrap_pyfunction!(whole_items, module)?)
}

fn refused(it: Refused) -> RefusedTuple {
    (it.line, it.reason, it.text)
}

fn documents(py: Python<'_>, it: Documents) -> DocumentsTuple<'_> {
    let lines: Vec<u8> = it.lines.iter().flat_map(|line| line.to_ne_bytes()).collect();
    let refusals = it.refused.into_iter().map(refused).collect();
    (PyBytes::new(py, &it.data), PyBytes::new(py, &lines), refusals)
}

fn layout((delimiter, header, first_line): LayoutTuple) -> Layout {
    Layout { delimiter, header, first_line }
}

fn date_format(spec: Option<String>) -> Result<Option<DateFormat>, Failure> {
    Ok(spec.map(|spec| DateFormat::new(&spec)).transpose()?)
}

#[pyclass(module = "shoal._core.readers")]
struct Survey(readers::Survey);

#[pymethods]
impl Survey {
    #[new]
    fn new(layout: LayoutTuple) -> Self {
        Self(readers::Survey::new(self::layout(layout)))
    }

    fn feed(&mut self, py: Python<'_>, block: &[u8]) -> PyResult<Option<RefusedTuple>> {
        detached(py, || Ok(self.0.feed(block).err().map(refused)))
    }

    fn findings(&self) -> Vec<FindingTuple> {
        let tuple = |it: readers::Finding| {
            let [numbers, dates] = [it.numbers, it.dates]
                .map(|fit| (fit.cells, fit.by_way, fit.ambiguous, fit.misfit));
            (it.cells, it.booleans, numbers, dates, it.fractional, it.code_like)
        };
        self.0.findings.iter().cloned().map(tuple).collect()
    }
}

#[pyclass(module = "shoal._core.readers")]
struct Converter(readers::Converter);

#[pymethods]
impl Converter {
    #[new]
    fn new(
        py: Python<'_>,
        layout: LayoutTuple,
        columns: Vec<(String, String, Vec<usize>, Option<String>)>,
    ) -> PyResult<Self> {
        let column = |(name, kind, ways, format): (String, String, Vec<usize>, _)| {
            let kind = match &*kind {
                "text" => Kind::Text,
                "boolean" => Kind::Boolean,
                "whole" | "number" => Kind::Number {
                    whole: kind == "whole",
                    decimals: ways.iter().map(|&way| Decimal::ALL[way]).collect(),
                },
                "date" => Kind::Date {
                    format: date_format(format)?,
                    orders: ways.iter().map(|&way| Order::ALL[way]).collect(),
                },
                _ => return Err(Failure::illegal_argument(format!("no column is a [{kind}]"))),
            };
            Ok(Column { name, kind })
        };
        let columns = detached(py, || columns.into_iter().map(column).collect())?;
        Ok(Self(readers::Converter::new(self::layout(layout), columns)))
    }

    fn feed<'py>(
        &mut self,
        py: Python<'py>,
        block: &[u8],
    ) -> PyResult<(DocumentsTuple<'py>, Option<RefusedTuple>)> {
        Ok(match detached(py, || Ok(self.0.feed(block)))? {
            Ok(found) => (documents(py, found), None),
            Err(fault) => (documents(py, Documents::default()), Some(refused(fault))),
        })
    }
}

#[pyclass(module = "shoal._core.readers")]
struct ArraySplitter(readers::ArraySplitter);

#[pymethods]
impl ArraySplitter {
    #[new]
    fn new() -> Self {
        Self(readers::ArraySplitter::default())
    }

    fn feed<'py>(
        &mut self,
        py: Python<'py>,
        block: &[u8],
    ) -> PyResult<(DocumentsTuple<'py>, Option<RefusedTuple>)> {
        let (found, fault) = detached(py, || Ok(self.0.feed(block)))?;
        Ok((documents(py, found), fault.map(refused)))
    }
}

#[pyclass(module = "shoal._core.readers", frozen)]
struct DatedName(readers::DatedName);

#[pymethods]
impl DatedName {
    #[new]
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

    fn split<'py>(
        &self,
        py: Python<'py>,
        data: &[u8],
        lines: Lines<'py>,
    ) -> PyResult<(Vec<Part<'py>>, Vec<RefusedTuple>)> {
        let (parts, refusals) = match lines {
            Lines::From(first) => detached(py, || Ok(self.0.split(data, first..)))?,
            Lines::Packed(packed) => {
                let each = packed.as_bytes().as_chunks().0.iter().copied().map(u64::from_ne_bytes);
                detached(py, || Ok(self.0.split(data, each)))?
            }
        };
        let parts = parts.into_iter().map(|(name, part)| (name, documents(py, part)));
        Ok((parts.collect(), refusals.into_iter().map(refused).collect()))
    }
}

#[derive(FromPyObject)]
enum Lines<'py> {
    From(u64),
    Packed(Bound<'py, PyBytes>),
}

#[pyfunction]
fn whole_items(
    py: Python<'_>,
    data: &[u8],
) -> PyResult<(usize, Vec<String>, Option<RefusedTuple>)> {
    let (end, names, fault) = detached(py, || Ok(readers::whole_items(data)))?;
    Ok((end, names.into_iter().collect(), fault.map(refused)))
}

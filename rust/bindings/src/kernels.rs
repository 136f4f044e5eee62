//! `shoal._core.kernels`: the hot paths one at a time, for the benchmarks.
//!
//! Each call returns a little that depends on all of its work, for comparing with the reference.

use std::ops::ControlFlow;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use roaring::RoaringBitmap;
use shoal_analysis::{Analyzer, Analyzers};
use shoal_index::{Compression, DocMeta, FieldKind, Segment, SegmentBuilder, SegmentReader};
use shoal_query::{BoolQuery, Query, TermQuery};
use shoal_search::topk::TopK;
use shoal_search::{Binder, count, for_each_window};

use crate::errors::{Failure, detached};

const FIELD: &str = "text";

fn built_in(name: &str) -> Result<Arc<Analyzer>, Failure> {
    let analyzers = Analyzers::from_settings(&serde_json::json!({}));
    (analyzers.map_err(Failure::illegal_argument)?.get(name))
        .ok_or_else(|| Failure::illegal_argument(format!("there is no analyzer [{name}]")))
}

#[pyfunction]
fn analyze(py: Python<'_>, analyzer: &str, texts: Vec<PyBackedStr>) -> PyResult<(usize, usize)> {
    detached(py, || {
        let (analyzer, mut terms, mut bytes) = (built_in(analyzer)?, 0, 0);
        for text in &texts {
            analyzer.for_each_term(text, |term, _| {
                terms += 1;
                bytes += std::hint::black_box(term).len();
            });
        }
        Ok((terms, bytes))
    })
}

#[pyfunction]
fn build_fst(py: Python<'_>, terms: Vec<PyBackedBytes>, probe: &[u8]) -> PyResult<Option<u64>> {
    detached(py, || {
        let map = fst::Map::from_iter(terms.iter().zip(0..)).map_err(Failure::illegal_argument)?;
        Ok(map.get(probe))
    })
}

#[pyfunction]
fn top_k(py: Python<'_>, scores: &[u8], k: std::num::NonZeroUsize) -> PyResult<Vec<u32>> {
    detached(py, || {
        let mut top = TopK::new(k.get(), None);
        for (&score, doc) in scores.as_chunks().0.iter().zip(0..) {
            top.offer(f32::from_ne_bytes(score), doc);
        }
        Ok(top.into_sorted().map(|(_, doc)| doc).collect())
    })
}

fn term_query(term: &str) -> Query {
    Query::Term(TermQuery {
        field: FIELD.into(),
        term: term.into(),
        similarity: Default::default(),
    })
}

fn index(texts: &[PyBackedStr], analyzer: &Analyzer) -> shoal_index::Result<SegmentReader> {
    let mut builder = SegmentBuilder::new(0, Compression::default(), Vec::new())?;
    let kind = FieldKind::Terms { freqs: true, positions: true, norms: true, column: false };
    let field = builder.field(FIELD, kind);
    for (text, seq_no) in texts.iter().zip(0u64..) {
        builder.add_tokens(field, 0, |sink| {
            analyzer.for_each_term(text, |term, position| sink.add(term, position))
        });
        let id = &seq_no.to_string();
        let meta = DocMeta { id, routing: None, seq_no, primary_term: 1, version: 1 };
        builder.end_document(&meta, &[], &[])?;
    }
    let segment = Segment::open("memory", Arc::new(builder.finish()?))?;
    SegmentReader::new(Arc::new(segment), RoaringBitmap::new())
}

#[pyclass(frozen, module = "shoal._core.kernels")]
struct Texts([Arc<SegmentReader>; 1]);

#[pymethods]
impl Texts {
    #[new]
    fn new(py: Python<'_>, texts: Vec<PyBackedStr>) -> PyResult<Self> {
        detached(py, || {
            let reader = index(&texts, &*built_in("standard")?);
            Ok(Self([Arc::new(reader.map_err(Failure::illegal_argument)?)]))
        })
    }

    fn intersect(&self, py: Python<'_>, queries: Vec<Vec<PyBackedStr>>) -> PyResult<Vec<u64>> {
        let matches = |terms: &Vec<PyBackedStr>| {
            let filter = terms.iter().map(|term| term_query(term)).collect();
            let query = Query::Bool(BoolQuery { filter, ..Default::default() });
            count(&*Binder::new(&self.0).bind(&query, 1.0)?, &self.0)
        };
        detached(py, || {
            queries.iter().map(|query| matches(query).map_err(Failure::illegal_argument)).collect()
        })
    }

    fn score(&self, py: Python<'_>, terms: Vec<PyBackedStr>) -> PyResult<Vec<f64>> {
        let total = |term: &str| -> shoal_search::Result<f64> {
            let (weight, mut sum) = (Binder::new(&self.0).bind(&term_query(term), 1.0)?, 0.0);
            for_each_window(&*weight, &self.0[0], true, |_, mask, scores| {
                mask.iter().for_each(|offset| sum += f64::from(scores[offset]));
                ControlFlow::Continue(())
            })?;
            Ok(sum)
        };
        detached(py, || {
            terms.iter().map(|term| total(term).map_err(Failure::illegal_argument)).collect()
        })
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(analyze, module)?)?;
    module.add_function(wrap_pyfunction!(build_fst, module)?)?;
    module.add_function(wrap_pyfunction!(top_k, module)?)?;
    module.add_class::<Texts>()
}

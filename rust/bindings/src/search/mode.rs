//! The options of a search that are not in its body.

use pyo3::prelude::*;
use shoal_phases::{Run, Shape};

#[pyclass(module = "shoal._core.search", frozen)]
pub struct Mode {
    pub run: Run,
    pub shape: Shape,
}

#[pymethods]
impl Mode {
    #[new]
    #[pyo3(signature = (
        *, dfs, allow_partial, total_as_int, typed_keys, named_query_scores, pre_filter_shard_size,
        max_buckets, scroll_id, pit_id,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn new(
        dfs: bool,
        allow_partial: bool,
        total_as_int: bool,
        typed_keys: bool,
        named_query_scores: bool,
        pre_filter_shard_size: usize,
        max_buckets: usize,
        scroll_id: Option<String>,
        pit_id: Option<String>,
    ) -> Self {
        let run = Run {
            global_statistics: dfs,
            allow_partial,
            exact_total: total_as_int,
            point_in_time: pit_id.is_some(),
            scroll: scroll_id.is_some(),
            ..Run::default()
        };
        let shape = Shape {
            total_as_int,
            typed_keys,
            named_query_scores,
            pre_filter_shard_size,
            max_buckets,
            scroll_id,
            pit_id,
        };
        Self { run, shape }
    }
}

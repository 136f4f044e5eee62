//! `shoal._core.shard`.

mod batch;
mod bulk_items;
mod copy;
mod owned;
mod positions;
mod probe;
mod runtime;
mod stats;

pub use copy::PyShard;
use pyo3::prelude::*;
pub use runtime::PyRuntime;
use shoal_shard::Action;

use crate::errors::Failure;
use crate::failure_from;

failure_from!(shoal_shard::Error);

fn action(name: &str) -> Result<Action, Failure> {
    let unknown = || Failure::illegal_argument(format!("there is no operation [{name}]"));
    Action::from_name(name).ok_or_else(unknown)
}

#[pyfunction]
fn automatic_id() -> String {
    shoal_shard::automatic_id()
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    owned::count_forks(module)?;
    module.add_class::<PyRuntime>()?;
    module.add_class::<PyShard>()?;
    module.add_class::<probe::ProbeResponder>()?;
    module.add_class::<batch::PyBatch>()?;
    module.add_function(wrap_pyfunction!(automatic_id, module)?)
}

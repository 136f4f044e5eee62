//! The Python extension module `shoal._core`: it converts, releases the GIL and maps errors.

mod analysis;
pub mod errors;
mod expression;
mod kernels;
mod mapping;
mod readers;
mod search;
mod shard;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Register = fn(&Bound<'_, PyModule>) -> PyResult<()>;

const SUBMODULES: [(&str, Register); 7] = [
    ("analysis", analysis::register),
    ("expression", expression::register),
    ("kernels", kernels::register),
    ("mapping", mapping::register),
    ("readers", readers::register),
    ("search", search::register),
    ("shard", shard::register),
];

#[pymodule]
fn _core(core: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = core.py();
    core.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    core.add("BUILD_PROFILE", if cfg!(debug_assertions) { "debug" } else { "release" })?;

    // An extension module is not a package, so `import` finds its parts only in `sys.modules`.
    let imported = py.import("sys")?.getattr("modules")?;
    for (name, register) in SUBMODULES {
        let full_name = format!("shoal._core.{name}");
        let module = PyModule::new(py, &full_name)?;
        register(&module)?;
        imported.set_item(full_name, &module)?;
        core.add(name, module)?;
    }
    Ok(())
}

//! The native half of the Python package: it translates between Python's objects and the `ipujit` API.

mod array;
mod cpp;
mod debug;
mod error;
mod field;
mod job;
mod program;
mod recipe;
mod run;
mod signals;
mod steps;
mod tools;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::cpp::{twin, twin_sources};
    #[pymodule_export]
    use crate::debug::{Debugger, debug};
    #[pymodule_export]
    use crate::field::{Field, ptr, span, symbol, vector_list};
    #[pymodule_export]
    use crate::job::_contents;
    #[pymodule_export]
    use crate::program::{Program, assemble};
    #[pymodule_export]
    use crate::run::{Machine, run, sanitize};
    #[pymodule_export]
    use crate::tools::{Profile, profile, trace, verify};

    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "Python's convention names it")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}

//! Drives Cranelift, and owns the executable memory.

use std::mem::ManuallyDrop;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

use crate::{Error, Extension};

/// A cache line, so that a loop's speed does not depend on what was compiled before it.
const FUNCTION_ALIGNMENT: u64 = 64;

/// A compiled function. It refers to nothing outside itself but by absolute address.
pub(crate) struct MachineCode {
    pub(crate) bytes: Vec<u8>,
    /// Cranelift's listing, if it was asked for.
    pub(crate) listing: Option<String>,
}

/// Turns functions into code that stays valid until this is dropped.
pub(crate) struct Backend {
    isa: OwnedTargetIsa,
    module: ManuallyDrop<JITModule>,
}

impl Backend {
    pub(crate) fn new(masked: Option<Extension>) -> Result<Self, Error> {
        let mut flags = settings::builder();
        let verify = if cfg!(debug_assertions) { "true" } else { "false" };
        for (name, value) in [("opt_level", "speed"), ("enable_verifier", verify), ("unwind_info", "false")] {
            flags.set(name, value).map_err(Error::compile)?;
        }
        let unsupported = |_| Error::UnsupportedHost(target_lexicon::HOST.to_string());
        let mut isa = cranelift_native::builder().map_err(unsupported)?;
        let prefixes: &[&str] = match masked {
            None => &[],
            Some(Extension::Avx512) => &["has_avx512"],
            Some(Extension::Avx2) => &["has_avx", "has_fma"],
        };
        let names: Vec<_> = isa.iter().map(|setting| setting.name).collect();
        for name in names.into_iter().filter(|name| prefixes.iter().any(|prefix| name.starts_with(prefix))) {
            isa.set(name, "false").map_err(Error::compile)?;
        }
        let isa = isa.finish(settings::Flags::new(flags)).map_err(Error::compile)?;
        let module = JITModule::new(JITBuilder::with_isa(isa.clone(), default_libcall_names()));
        Ok(Self { isa, module: ManuallyDrop::new(module) })
    }

    pub(crate) fn isa(&self) -> &dyn TargetIsa {
        &*self.isa
    }

    pub(crate) fn compile(&self, function: Function, with_listing: bool) -> Result<MachineCode, Error> {
        let mut context = cranelift_codegen::Context::for_function(function);
        context.set_disasm(with_listing);
        let code =
            context.compile(&*self.isa, &mut ControlPlane::default()).map_err(|error| Error::compile(error.inner))?;
        if !code.buffer.relocs().is_empty() {
            return Err(Error::compile("the host lacks an instruction, and would need a library call"));
        }
        Ok(MachineCode { bytes: code.code_buffer().to_vec(), listing: code.vcode.clone() })
    }

    /// Makes `code` executable, and returns its address.
    pub(crate) fn install(&mut self, code: &[u8]) -> Result<*const u8, Error> {
        let signature = self.module.make_signature();
        let id = self.module.declare_anonymous_function(&signature).map_err(Error::compile)?;
        self.module.define_function_bytes(id, FUNCTION_ALIGNMENT, code, &[]).map_err(Error::compile)?;
        self.module.finalize_definitions().map_err(Error::compile)?;
        Ok(self.module.get_finalized_function(id))
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        // SAFETY: the module is not used again. Code is run only by engines that borrow the `Jit` that owns
        // this backend, so none is running or will run.
        unsafe { ManuallyDrop::take(&mut self.module).free_memory() };
    }
}

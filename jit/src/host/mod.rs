//! The machine that we run on: what it can do, and how code gets onto it.

mod backend;
mod extras;
pub(crate) mod float_mode;

pub(crate) use backend::{Backend, MachineCode};

use crate::Extension;

/// The host's instructions that matter to us, detected at run time.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Features {
    /// It can flush subnormals exactly as the tile does, and round vectors to integers.
    pub(crate) singles: bool,
    /// F16C, with AVX2.
    pub(crate) halves: bool,
    /// Those, and fused multiply-add.
    pub(crate) vectors: bool,
    /// AVX-512.
    pub(crate) wide_vectors: bool,
}

impl Features {
    #[cfg(all(target_arch = "x86_64", unix))]
    pub(crate) fn detect(masked: Option<Extension>) -> Self {
        let halves =
            masked != Some(Extension::Avx2) && is_x86_feature_detected!("avx2") && is_x86_feature_detected!("f16c");
        let vectors = halves && is_x86_feature_detected!("fma");
        let wide_vectors = vectors && masked.is_none() && is_x86_feature_detected!("avx512f");
        Self { singles: is_x86_feature_detected!("sse4.2"), halves, vectors, wide_vectors }
    }

    /// Elsewhere all floating point goes through the tile's meanings.
    #[cfg(not(all(target_arch = "x86_64", unix)))]
    pub(crate) fn detect(_: Option<Extension>) -> Self {
        Self::default()
    }
}

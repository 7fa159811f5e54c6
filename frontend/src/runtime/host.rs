//! The routines that the host computes: `<math.h>`, and a compiler's helpers for doubles and 64-bit conversions.
//!
//! Each is one word that is no instruction of the tile, and means a [`HostCall`] only in the runtime library.

use std::sync::LazyLock;

use ipujit_ir::CType::{F32, F64, I32, I64, U32, U64};
use ipujit_ir::HostCall;
use ipujit_ir::Math::{self, *};

/// The word of the first of [`CALLS`]. The others follow it.
const FIRST_WORD: u32 = 0x7fff_0000;

/// By the name of the function for doubles. With an `f` after it, it is for floats.
const FUNCTIONS: [(&str, Math); 41] = [
    ("acos", Acos),
    ("acosh", Acosh),
    ("asin", Asin),
    ("asinh", Asinh),
    ("atan", Atan),
    ("atanh", Atanh),
    ("cbrt", Cbrt),
    ("ceil", Ceil),
    ("cos", Cos),
    ("cosh", Cosh),
    ("erf", Erf),
    ("erfc", Erfc),
    ("exp", Exp),
    ("exp2", Exp2),
    ("exp10", Exp10),
    ("expm1", Expm1),
    ("floor", Floor),
    ("lgamma", Lgamma),
    ("log", Log),
    ("log10", Log10),
    ("log1p", Log1p),
    ("log2", Log2),
    ("rint", Rint),
    ("round", Round),
    ("sin", Sin),
    ("sinh", Sinh),
    ("sqrt", Sqrt),
    ("tan", Tan),
    ("tanh", Tanh),
    ("tgamma", Tgamma),
    ("trunc", Trunc),
    ("atan2", Atan2),
    ("fmax", Fmax),
    ("fmin", Fmin),
    ("fmod", Fmod),
    ("hypot", Hypot),
    ("pow", Pow),
    ("remainder", Remainder),
    ("ldexp", Ldexp),
    ("nearbyint", Rint),
    ("scalbn", Ldexp),
];

const DOUBLE_HELPERS: [(&str, Math); 5] =
    [("__adddf3", Add), ("__subdf3", Sub), ("__muldf3", Mul), ("__divdf3", Div), ("__powidf2", Powi)];

/// Each gives with a NaN what makes its own relation false, or for `ne` true.
const COMPARISONS: [(&str, Math); 7] = [
    ("__eqdf2", Compare(1)),
    ("__nedf2", Compare(1)),
    ("__ltdf2", Compare(1)),
    ("__ledf2", Compare(1)),
    ("__gtdf2", Compare(-1)),
    ("__gedf2", Compare(-1)),
    ("__unorddf2", Unordered),
];

static CALLS: LazyLock<Vec<(String, HostCall)>> = LazyLock::new(|| {
    let mut calls = Vec::new();
    let mut add = |name: &str, function, from, to| calls.push((name.to_owned(), HostCall { function, from, to }));
    for (float, suffix, mode) in [(F32, "f", "sf"), (F64, "", "df")] {
        for (name, function) in FUNCTIONS {
            add(&format!("{name}{suffix}"), function, float, float);
        }
        for (signed, unsigned, long, size) in [(I32, U32, "l", "si"), (I64, U64, "ll", "di")] {
            add(&format!("{long}rint{suffix}"), Rint, float, signed);
            add(&format!("{long}round{suffix}"), Round, float, signed);
            add(&format!("__fix{mode}{size}"), Convert, float, signed);
            add(&format!("__fixuns{mode}{size}"), Convert, float, unsigned);
            add(&format!("__float{size}{mode}"), Convert, signed, float);
            add(&format!("__floatun{size}{mode}"), Convert, unsigned, float);
        }
    }
    DOUBLE_HELPERS.into_iter().for_each(|(name, function)| add(name, function, F64, F64));
    COMPARISONS.into_iter().for_each(|(name, function)| add(name, function, F64, I32));
    add("fmaf", Fma, F32, F32);
    add("__powisf2", Powi, F32, F32);
    add("__extendsfdf2", Convert, F32, F64);
    add("__truncdfsf2", Convert, F64, F32);
    calls
});

/// The name and the body of each routine.
pub(super) fn routines() -> impl Iterator<Item = (&'static str, String)> {
    let body = |word, name| format!("  .long {word:#x}  // the host computes {name}\n  br $lr\n");
    (FIRST_WORD..).zip(&*CALLS).map(move |(word, (name, _))| (name.as_str(), body(word, name)))
}

/// The routine that `word` stands for.
pub(crate) fn host_call(word: u32) -> Option<&'static (String, HostCall)> {
    CALLS.get(word.checked_sub(FIRST_WORD)? as usize)
}

//! What real kernels have shown that ipujit must get right, each reduced to a few lines.

#[path = "../common/mod.rs"]
mod common;
mod lockstep;

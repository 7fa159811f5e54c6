//! The Cranelift back end of ipujit.

//! What the test suites and the fuzzer share: guests that run on both engines, and reports of where those differ.

#![expect(missing_docs, reason = "only tests use it, and the plain fields name themselves")]

pub mod guest;
pub mod report;
pub mod scripts;
pub mod subject;

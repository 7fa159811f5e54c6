//! The preprocessor, assembler and linker of ipujit.

mod isa;

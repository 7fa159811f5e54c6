//! The IPU tile model and reference interpreter of ipujit.

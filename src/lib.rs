//! Runs Graphcore IPU tile assembly on an ordinary computer.

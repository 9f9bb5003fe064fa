//! Sessions: what a recurring run remembers.

//! The `taskflow` command line.

fn main() {}

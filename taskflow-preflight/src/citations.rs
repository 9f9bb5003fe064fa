//! Checks that a model cites only what was collected.

//! One module for each command: its arguments, and what it prints.

pub mod approvals;
pub mod decide;
pub mod resume;
pub mod run;
pub mod serve;

//! One module for each command: its arguments, and what it prints.

pub mod approvals;
pub mod backup;
pub mod completions;
pub mod dashboard;
pub mod decide;
pub mod doctor;
pub mod flow;
pub mod graph;
pub mod help;
pub mod import;
pub mod init;
pub mod install;
pub mod mcp;
pub mod pack;
pub mod preflight;
pub mod publish;
pub mod resume;
pub mod run;
pub mod schema;
pub mod serve;
pub mod tasks;
pub mod test;
pub mod token;
pub mod validate;
pub mod version;

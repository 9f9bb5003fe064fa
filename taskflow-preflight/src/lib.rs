//! Preflight checks, provenance rules and citation checks.

pub mod checks;
pub mod citations;
pub mod provenance;

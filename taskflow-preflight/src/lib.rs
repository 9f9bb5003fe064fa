//! Preflight checks, provenance rules and citation checks.

pub mod citations;
pub mod provenance;

//! Preflight checks, provenance rules and citation checks.

//! Durable flows and tasks on SQLite.

//! The taskflow engine: configuration, the driver and the daemon.

pub mod supervisor;

//! The channels that carry briefings and alerts.

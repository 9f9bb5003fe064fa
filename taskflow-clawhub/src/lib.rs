//! Packs, publishes and installs workflows as ClawHub skills.

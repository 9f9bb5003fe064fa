//! Sources, models and channels for briefings.

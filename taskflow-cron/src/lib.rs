//! Schedules and slots: when a job starts.

//! Language models, and the built-in summariser.

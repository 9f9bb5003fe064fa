//! Lobster workflow files, pipelines and the step machine.

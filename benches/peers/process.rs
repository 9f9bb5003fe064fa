//! What Linux says of a running process and its descendants.

use std::fs;
use std::time::Duration;

use crate::measure::megabytes;

pub struct Family(Vec<u32>);

impl Family {
    pub fn of(pid: u32) -> Self {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        let children: String =
            threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
        let descendants = children.split_whitespace().flat_map(|child| Self::of(child.parse().unwrap()).0);
        Self(std::iter::once(pid).chain(descendants).collect())
    }

    /// In megabytes, with shared pages divided among those that share them.
    pub fn memory(&self) -> f64 {
        self.read("smaps_rollup")
            .filter_map(|text| text.lines().find(|line| line.starts_with("Pss:")).map(megabytes))
            .sum()
    }

    pub fn open_files(&self) -> usize {
        self.0
            .iter()
            .filter_map(|pid| fs::read_dir(format!("/proc/{pid}/fd")).ok())
            .map(Iterator::count)
            .sum()
    }

    /// Of the threads that are alive.
    pub fn cpu_time(&self) -> Duration {
        let threads = self
            .0
            .iter()
            .filter_map(|pid| fs::read_dir(format!("/proc/{pid}/task")).ok())
            .flatten()
            .flatten();
        let statistics =
            threads.filter_map(|thread| fs::read_to_string(thread.path().join("schedstat")).ok());
        statistics.map(|text| Duration::from_nanos(text.split(' ').next().unwrap().parse().unwrap())).sum()
    }

    fn read(&self, file: &str) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(move |pid| fs::read_to_string(format!("/proc/{pid}/{file}")).ok())
    }
}

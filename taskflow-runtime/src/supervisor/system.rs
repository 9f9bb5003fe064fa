//! What Linux tells through `/proc`, and macOS through its tools.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs, io};

use jiff::Timestamp;
use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, getsid, kill_process_group, setrlimit};
use taskflow_core::id;

const IS_LINUX: bool = cfg!(target_os = "linux");

/// The unit of times in `/proc`, which does not depend on how the kernel was built.
const TICKS_PER_SECOND: i64 = 100;

/// A running step takes four descriptors, and macOS starts with 256. This is the most that it grants.
const OPEN_FILES: u64 = 10_240;

/// A living process. `started` is in Unix seconds.
pub(super) struct Sighting {
    pub pid: i32,
    pub group: i32,
    pub session: i32,
    pub started: i64,
}

/// Differs after each restart of the machine. If the system will not tell, it differs for each
/// process, which errs towards calling a step interrupted.
pub fn boot_id() -> &'static str {
    static BOOT: LazyLock<String> = LazyLock::new(|| {
        let boot = if IS_LINUX {
            fs::read_to_string("/proc/sys/kernel/random/boot_id")
        } else {
            output("/usr/sbin/sysctl", &["-n", "kern.bootsessionuuid"])
        };
        boot.ok().map(|boot| boot.trim().to_owned()).filter(|boot| !boot.is_empty()).unwrap_or_else(id::new)
    });
    &BOOT
}

/// On Linux this is the running version, even after an upgrade has replaced its file.
pub(super) fn this_program() -> io::Result<PathBuf> {
    if IS_LINUX { Ok("/proc/self/exe".into()) } else { env::current_exe() }
}

pub(super) fn allow_many_files() {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(OPEN_FILES, |maximum| maximum.min(OPEN_FILES));
    if limit.current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
}

pub(super) fn now() -> i64 {
    Timestamp::now().as_second()
}

/// The session that this process leads, if it is a supervisor. No session has the pid of one that is not.
pub(super) fn session() -> i32 {
    std::process::id().cast_signed()
}

pub(crate) fn kill_group(group: i32) {
    if let Some(group) = Pid::from_raw(group) {
        let _ = kill_process_group(group, Signal::KILL);
    }
}

/// All processes but the zombies.
pub(super) fn processes() -> io::Result<Vec<Sighting>> {
    if !IS_LINUX {
        let table = output("/bin/ps", &["-A", "-o", "pid=", "-o", "pgid=", "-o", "state=", "-o", "etime="])?;
        return Ok(table.lines().filter_map(from_ps).collect());
    }
    let system = fs::read_to_string("/proc/stat")?;
    let booted = system.lines().find_map(|line| line.strip_prefix("btime ")?.parse().ok());
    let booted = booted.ok_or_else(|| io::Error::other("/proc/stat has no boot time"))?;
    let stats = fs::read_dir("/proc")?.filter_map(|entry| fs::read(entry.ok()?.path().join("stat")).ok());
    Ok(stats.filter_map(|stat| from_proc(&String::from_utf8_lossy(&stat), booted)).collect())
}

/// Reads `PID (NAME) STATE PARENT GROUP SESSION …`, where the name may hold anything.
fn from_proc(stat: &str, booted: i64) -> Option<Sighting> {
    let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let [state, _, group, session, ..] = fields[..] else { return None };
    (state != "Z").then_some(Sighting {
        pid: stat.split_once(' ')?.0.parse().ok()?,
        group: group.parse().ok()?,
        session: session.parse().ok()?,
        started: booted + fields.get(19)?.parse::<i64>().ok()? / TICKS_PER_SECOND,
    })
}

/// Reads `PID GROUP STATE [[DAYS-]HOURS:]MINUTES:SECONDS`.
fn from_ps(line: &str) -> Option<Sighting> {
    let [pid, group, state, age] = line.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    let pid = pid.parse().ok()?;
    let parts = age.rsplit([':', '-']).zip([1, 60, 3600, 86_400]);
    let age: i64 = parts.map(|(part, unit)| Some(part.parse::<i64>().ok()? * unit)).sum::<Option<_>>()?;
    (!state.starts_with('Z')).then_some(Sighting {
        pid,
        group: group.parse().ok()?,
        session: getsid(Some(Pid::from_raw(pid)?)).ok()?.as_raw_pid(),
        started: now() - age,
    })
}

fn output(program: &str, args: &[&str]) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&Command::new(program).args(args).output()?.stdout).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sees_this_process() {
        let this = processes().unwrap().into_iter().find(|process| process.pid == session()).unwrap();
        assert!((0..3600).contains(&(now() + 1 - this.started)));
    }

    #[test]
    fn reads_a_name_that_looks_like_fields() {
        let stat = "7 (a) Z 1) S 1 8 9 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 2500 0";
        let process = from_proc(stat, 1000).unwrap();
        assert_eq!((process.pid, process.group, process.session, process.started), (7, 8, 9, 1025));
    }
}

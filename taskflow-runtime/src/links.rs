//! The other names that this program answers to, and how steps find them.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::{env, fs, io};

use taskflow_core::id;

/// Under one of these names, the program runs the pipeline command of that name.
pub const STAGES: [&str; 2] = ["openclaw.invoke", "clawd.invoke"];

/// What a shell searches when `PATH` is unset.
const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Links [`STAGES`] to this program in `folder`, and gives a `PATH` that ends there.
pub(crate) fn offer(folder: &Path) -> io::Result<OsString> {
    let program = env::current_exe()?;
    for link in STAGES.map(|name| folder.join(name)) {
        // The program's file is gone if an upgrade has replaced it while it ran.
        if fs::read_link(&link).ok().as_ref() != Some(&program) && program.exists() {
            let fresh = folder.join(id::new());
            fs::create_dir_all(folder)?;
            symlink(&program, &fresh)?;
            fs::rename(fresh, link)?;
        }
    }
    let inherited = env::var_os("PATH").unwrap_or_else(|| USUAL_PATH.into());
    let others = env::split_paths(&inherited).filter(|other| other != folder);
    env::join_paths(others.chain([folder.into()])).map_err(io::Error::other)
}

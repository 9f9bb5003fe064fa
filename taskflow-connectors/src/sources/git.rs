//! Commits, and the dates that git knows for files.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use taskflow_core::{Failure, Item};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use url::Url;

use super::fetch::file_url;
use super::{Collector, Git, tidy_date};

const DEFAULT_COMMITS: usize = 50;
const TIMEOUT: Duration = Duration::from_mins(1);
/// Starts each commit in a log, where no path or message has it.
const COMMIT_MARK: char = '\u{1}';

pub(super) async fn read(collector: &Collector, path: &Path, spec: &Git) -> Result<Vec<Item>, Failure> {
    let repository = Repository::open(&collector.dir.join(path)).await?;
    let limit = format!("--max-count={}", spec.limit.map_or(DEFAULT_COMMITS, usize::from));
    let mut log =
        vec!["log", "--no-show-signature", "--no-merges", "-z", "--format=%H%n%cI%n%an%n%s%n%b", &limit];
    // A folder within a repository has only the commits that touch it.
    log.extend((!repository.dir.join(".git").exists()).then_some(["--", "."]).into_iter().flatten());
    let (log, unpushed, remote) = tokio::join!(
        repository.run(&log),
        repository.run(&["rev-list", "HEAD", "--not", "--remotes=origin"]),
        repository.run(&["config", "remote.origin.url"]),
    );
    let (log, unpushed, local) = (log?, unpushed?, file_url(&repository.dir)?);
    let unpushed: HashSet<_> = unpushed.lines().collect();
    let web = remote.ok().and_then(|remote| web_address(remote.trim()));
    let commit = |entry: &str| {
        let [hash, date, author, subject, body] =
            entry.splitn(5, '\n').collect::<Vec<_>>().try_into().ok()?;
        let web = web.as_ref().filter(|_| !unpushed.contains(hash));
        let short = hash.get(..12)?;
        Some(Item {
            source_url: web.map_or_else(|| format!("{local}#{short}"), |web| format!("{web}/commit/{hash}")),
            retrieved_at: collector.now(),
            as_of: Some(tidy_date(date)),
            title: subject.to_owned(),
            content: prose(body),
            source: Some(format!("{} commits", base_name(&repository.dir))),
            stale: false,
            rest: [("id", hash), ("author", author)]
                .map(|(name, value)| (name.to_owned(), value.into()))
                .into_iter()
                .collect(),
        })
    };
    Ok(log.split_terminator('\0').filter_map(commit).collect())
}

pub(super) fn base_name(dir: &Path) -> String {
    dir.file_name().unwrap_or(dir.as_os_str()).to_string_lossy().into_owned()
}

/// A commit's body without its hard wrapping and trailers such as `Signed-off-by:`.
fn prose(body: &str) -> String {
    let is_trailer =
        |line: &str| line.split_once(": ").is_some_and(|(key, _)| key.contains('-') && !key.contains(' '));
    let paragraphs = body.trim().split("\n\n").filter(|paragraph| !paragraph.lines().all(is_trailer));
    let unwrap = |paragraph: &str| paragraph.replace('\n', " ").replace(" - ", "\n- ");
    paragraphs.map(unwrap).collect::<Vec<_>>().join("\n\n")
}

/// The page of a remote such as `git@host:team/project.git`, without any login.
pub(super) fn web_address(remote: &str) -> Option<String> {
    let url = if remote.contains("://") {
        remote.to_owned()
    } else {
        format!("ssh://{}", remote.replacen(':', "/", 1))
    };
    let url = Url::parse(&url).ok().filter(|_| remote.contains(':'))?;
    let origin = match url.scheme() {
        "http" | "https" => url.origin().ascii_serialization(),
        _ => format!("https://{}", url.host_str().filter(|host| host.contains('.'))?),
    };
    Some(origin + url.path().trim_end_matches('/').trim_end_matches(".git"))
}

/// A folder that is under git and has commits.
pub(super) struct Repository {
    dir: PathBuf,
}

impl Repository {
    pub async fn open(dir: &Path) -> Result<Self, Failure> {
        let no_folder =
            |_| Failure::permanent("there is no such folder; `git` reads a clone on this machine");
        let repository = Self { dir: dir.canonicalize().map_err(no_folder)? };
        match repository.run(&["rev-parse", "--verify", "HEAD"]).await {
            Ok(_) => Ok(repository),
            Err(failure)
                if failure.message.contains("not a git repository")
                    || failure.message.contains("single revision") =>
            {
                Err(Failure::permanent("the folder has no git history"))
            }
            Err(failure) => Err(failure),
        }
    }

    /// When each of these files was last committed, unless it has changed since. A clone gives
    /// every file the time of the cloning, which says nothing of its age.
    pub async fn dates(&self, files: &[PathBuf]) -> Option<HashMap<PathBuf, String>> {
        let paths = |list: String| list.split('\0').map(|path| self.dir.join(path)).collect::<HashSet<_>>();
        let (tracked, changed) = tokio::join!(
            self.run(&["ls-files", "-z"]),
            self.run(&["diff", "--name-only", "--relative", "-z", "HEAD"])
        );
        let (tracked, changed) = (paths(tracked.ok()?), paths(changed.ok()?));
        let mut wanted: HashSet<_> =
            files.iter().filter(|file| tracked.contains(*file) && !changed.contains(*file)).collect();

        let format = format!("--format={COMMIT_MARK}%cI");
        let mut log = self.command(&[
            "log",
            "--no-show-signature",
            "--name-only",
            "--relative",
            "-z",
            &format,
            "--",
            ".",
        ]);
        let mut log = log.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        let mut fields = BufReader::new(log.stdout.take()?).split(0);
        let (mut dates, mut date) = (HashMap::new(), String::new());
        while !wanted.is_empty()
            && let Ok(Some(field)) = fields.next_segment().await
        {
            let field = String::from_utf8_lossy(&field);
            match field.trim_start_matches('\n') {
                commit if commit.starts_with(COMMIT_MARK) => {
                    date = tidy_date(commit.trim_start_matches(COMMIT_MARK));
                }
                path => {
                    dates.extend(wanted.take(&self.dir.join(path)).map(|file| (file.clone(), date.clone())));
                }
            }
        }
        Some(dates)
    }

    async fn run(&self, args: &[&str]) -> Result<String, Failure> {
        let output = tokio::time::timeout(TIMEOUT, self.command(args).output()).await;
        let output = output.map_err(|_| Failure::transient("git did not finish in time"))?;
        let output = output.map_err(|cause| Failure::permanent(format_args!("cannot run git: {cause}")))?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        Err(Failure::permanent(String::from_utf8_lossy(&output.stderr).trim()))
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new("git");
        // A git hook sets these to its own repository.
        command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
        command.env("LC_ALL", "C").current_dir(&self.dir).args(args).stdin(Stdio::null()).kill_on_drop(true);
        command
    }
}

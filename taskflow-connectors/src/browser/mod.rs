//! The managed browser: a headless Chromium, started with an empty profile for each page.

mod guard;

use std::fmt::Display;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use taskflow_core::{Env, Failure};
use tokio::process::Command;
use tokio::sync::Semaphore;
use url::Url;

use crate::http::{self, Site};
use guard::Guard;

const PROGRAMS: [&str; 6] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
];
const FLAGS: [&str; 9] = [
    "--headless",
    "--dump-dom",
    // Lets scripts and timers run for this long, in fast-forward, before the page is read.
    "--virtual-time-budget=10000",
    "--no-first-run",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    // Without these two, loopback and WebRTC traffic would go round the guard.
    "--proxy-bypass-list=<-loopback>",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
];
const TIMEOUT: Duration = Duration::from_secs(45);

/// Each browser takes hundreds of megabytes.
static RUNNING: Semaphore = Semaphore::const_new(2);

/// The `[browser]` section of the configuration.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Browser {
    /// The program, when it is not on `PATH` under a usual name.
    pub path: Option<PathBuf>,
    /// Turns off Chromium's sandbox, which cannot start as root or in some containers.
    pub no_sandbox: bool,
}

impl Browser {
    /// The page's HTML after its scripts have run. They reach public hosts, and those that `site` trusts.
    pub async fn render(&self, url: &Url, site: &Site, env: &Env) -> Result<String, Failure> {
        self.dump(url.as_str(), Some(site), env).await
    }

    /// Starts the browser with no network, and checks that it runs a script.
    pub async fn probe(&self, env: &Env) -> Result<String, Failure> {
        let html = self.dump("data:text/html,<script>document.title=6*7</script>", None, env).await?;
        let program = self.program(env)?;
        if html.contains("<title>42") {
            Ok(format!("{} starts", program.display()))
        } else {
            Err(Failure::permanent(format_args!(
                "{} does not render pages as Chromium does",
                program.display()
            )))
        }
    }

    async fn dump(&self, url: &str, site: Option<&Site>, env: &Env) -> Result<String, Failure> {
        let _turn = RUNNING.acquire().await;
        let profile = tempfile::tempdir().map_err(cannot_start)?;
        let guard = Guard::open(site).await.map_err(cannot_start)?;
        let mut command = Command::new(self.program(env)?);
        command
            .args(FLAGS)
            .args(self.no_sandbox.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .arg(format!("--proxy-server=socks5://{}", guard.address().map_err(cannot_start)?))
            .arg(url)
            .stdin(Stdio::null())
            .kill_on_drop(true);
        output_of(command, &guard).await
    }

    fn program(&self, env: &Env) -> Result<PathBuf, Failure> {
        let find = |name| which::which_in(name, env.get("PATH"), ".").ok();
        let found = self.path.clone().or_else(|| PROGRAMS.into_iter().find_map(find));
        found.ok_or_else(|| {
            Failure::permanent(
                "no Chromium or Chrome was found; install one, or set `path` under [browser] in config.toml",
            )
        })
    }
}

/// Checks that a Chrome which the user started answers at its debugging address. It opens no page.
pub async fn probe_running(address: &Url) -> Result<String, Failure> {
    let mut url = address.clone();
    url.set_path("/json/version");
    let response = http::send(http::get(&url)?).await.map_err(|cause| {
        let port = url.port_or_known_default().unwrap_or_default();
        Failure::transient(format_args!(
            "{cause}; start Chrome with --remote-debugging-port={port} and a --user-data-dir, and sign in there"
        ))
    })?;
    let about: Value = response.json().unwrap_or_default();
    about["Browser"].as_str().map(|browser| format!("{browser} is running")).ok_or_else(|| {
        Failure::permanent("what answers there is not Chrome; check the port against --remote-debugging-port")
    })
}

async fn output_of(mut command: Command, guard: &Guard<'_>) -> Result<String, Failure> {
    let output = tokio::select! {
        output = command.output() => output.map_err(cannot_start)?,
        cause = guard.serve() => return Err(cannot_start(cause)),
        () = tokio::time::sleep(TIMEOUT) => return Err(Failure::transient("the browser did not finish in time")),
    };
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    Err(Failure::permanent(explain_exit(&String::from_utf8_lossy(&output.stderr))))
}

fn cannot_start(cause: impl Display) -> Failure {
    Failure::permanent(format_args!("cannot start the browser: {cause}"))
}

fn explain_exit(stderr: &str) -> String {
    if stderr.contains("--no-sandbox") {
        return "the browser's sandbox cannot start; run taskflow as an ordinary user, \
            or set `no_sandbox = true` under [browser] in config.toml"
            .to_owned();
    }
    format!(
        "the browser exited with an error: {}",
        stderr.trim().lines().last().unwrap_or("it printed nothing")
    )
}

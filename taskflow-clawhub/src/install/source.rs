//! Where a package comes from.

use std::fs::File;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use taskflow_core::Env;
use tokio::process::Command;
use url::Url;

use super::{Install, archive};
use crate::package::Package;
use crate::rules::slug;
use crate::{Error, Hub};

/// ClawHub adds this file to each download.
const DOWNLOAD_NOTE: &str = "_meta.json";

pub(super) enum Source {
    Folder(PathBuf),
    Zip(PathBuf),
    /// `URL#BRANCH`
    Git {
        url: String,
        branch: Option<String>,
    },
    /// `@OWNER/SLUG@VERSION`
    Hub {
        owner: Option<String>,
        slug: String,
        version: Option<String>,
    },
}

pub(super) struct Fetched {
    pub package: Package,
    /// Where it came from, fit to show and store.
    pub origin: String,
    /// The name that the user asked for it by, which the package cannot overrule.
    pub slug: Option<String>,
}

impl Source {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let path = Path::new(text);
        let (url, branch) =
            text.split_once('#').map_or((text, None), |(url, branch)| (url, Some(branch.into())));
        let is_repository = path.extension().is_some_and(|it| it == "git") && path.join("HEAD").is_file();
        if url.contains("://") || url.starts_with("git@") || is_repository {
            return Ok(Self::Git { url: url.into(), branch });
        }
        if path.exists() {
            let path = path.canonicalize().map_err(Error::io("find", path))?;
            return Ok(if path.is_dir() { Self::Folder(path) } else { Self::Zip(path) });
        }
        let qualified = text.strip_prefix('@').and_then(|rest| rest.split_once('/'));
        let (owner, rest) = qualified.map_or((None, text), |(owner, rest)| (Some(owner.into()), rest));
        let (slug, version) =
            rest.split_once('@').map_or((rest, None), |(slug, version)| (slug, Some(version.into())));
        let slug = slug.to_ascii_lowercase();
        if !slug::is_well_formed(&slug) {
            let forms = "give a folder, a zip file, a git URL, or a ClawHub slug such as @owner/market-brief";
            return Err(Error::refused(format_args!("there is no file or folder `{text}`; {forms}")));
        }
        Ok(Self::Hub { owner, slug, version })
    }

    /// `scratch` is an empty folder that the caller removes.
    pub async fn fetch(self, install: &Install, env: &Env, scratch: &Path) -> Result<Fetched, Error> {
        let (mut package, origin, slug) = match self {
            Self::Folder(path) => (Package::read(&path)?, path.display().to_string(), None),
            Self::Zip(path) => {
                let file = File::open(&path).map_err(Error::io("read", &path))?;
                (archive::read(file)?, path.display().to_string(), None)
            }
            Self::Git { url, branch } => {
                clone(&url, branch.as_deref(), env, scratch).await?;
                (Package::read(scratch)?, without_login(&url), None)
            }
            Self::Hub { owner, slug, version } => {
                let hub = Hub::find(install.registry.as_deref(), env)?;
                let (package, origin) = download(&hub, owner, &slug, version, install.force).await?;
                (package, origin, Some(slug))
            }
        };
        package.remove(DOWNLOAD_NOTE);
        Ok(Fetched { package, origin, slug })
    }
}

async fn clone(url: &str, branch: Option<&str>, env: &Env, folder: &Path) -> Result<(), Error> {
    let output = Command::new("git")
        .args(["-c", "core.hooksPath=/dev/null", "-c", "protocol.ext.allow=never"])
        .args(["clone", "--quiet", "--depth=1", "--no-recurse-submodules"])
        .args(branch.map(|branch| format!("--branch={branch}")))
        .args(["--", url])
        .arg(folder)
        .envs(env.overrides())
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output()
        .await
        .map_err(Error::io("start", "git".as_ref()))?;
    if output.status.success() {
        return Ok(());
    }
    let shown = without_login(url);
    let cause = String::from_utf8_lossy(&output.stderr).replace(url, &shown);
    Err(Error::refused(format_args!("cannot clone {shown}: {}", cause.trim())))
}

async fn download(
    hub: &Hub,
    owner: Option<String>,
    slug: &str,
    version: Option<String>,
    even_if_flagged: bool,
) -> Result<(Package, String), Error> {
    let refuse = |problem: &str| Error::refused(format_args!("`{slug}` on {} {problem}", hub.host()));
    let listing = hub.listing(slug, owner.as_deref()).await?;
    let listing =
        listing.ok_or_else(|| refuse("does not exist, and there is no such file or folder here"))?;
    let moderation = listing.moderation.unwrap_or_default();
    if moderation.is_malware_blocked {
        return Err(refuse("is blocked as malware"));
    }
    if moderation.is_suspicious && !even_if_flagged {
        return Err(refuse(
            "is flagged as suspicious; read its files there, then pass --force to install it",
        ));
    }
    let owner = owner.or_else(|| listing.owner?.handle);
    let version = version.or_else(|| Some(listing.latest_version?.version));
    let version = version.ok_or_else(|| refuse("has no public version yet"))?;
    let package = archive::read(Cursor::new(hub.download(slug, owner.as_deref(), &version).await?))?;
    let owner = owner.map(|owner| format!("@{owner}/")).unwrap_or_default();
    Ok((package, format!("{owner}{slug}@{version} on {}", hub.host())))
}

fn without_login(text: &str) -> String {
    let Ok(mut url) = Url::parse(text) else { return text.to_owned() };
    let _ = (url.set_password(None), url.set_username(""));
    url.into()
}

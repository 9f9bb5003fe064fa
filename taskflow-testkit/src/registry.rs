use std::collections::{BTreeMap, HashMap};
use std::io::{Cursor, Write};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::{Reply, Request, Server};

/// The part of ClawHub's API that publishes and installs skills.
pub struct Registry {
    server: Server,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    uploads: Vec<Vec<u8>>,
    /// The fingerprint that the client last asked about, which is that of what it publishes next.
    fingerprint: String,
    /// By slug, oldest first.
    skills: HashMap<String, Vec<Version>>,
    moderation: Value,
}

struct Version {
    name: String,
    fingerprint: String,
    files: BTreeMap<String, Vec<u8>>,
}

impl Registry {
    /// The only token that is accepted.
    pub const TOKEN: &str = "registry-token";
    /// Whose token that is.
    pub const USER: &str = "desk";

    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = Arc::clone(&state);
        Self { server: Server::start(move |request| shared.lock().unwrap().answer(request)), state }
    }

    pub fn url(&self) -> String {
        self.server.url("")
    }

    /// The `config.json` that `clawhub login` would write.
    pub fn login(&self) -> String {
        json!({"registry": self.url(), "token": Self::TOKEN}).to_string()
    }

    pub fn requests(&self) -> Vec<Request> {
        self.server.requests()
    }

    /// Sets the scan's verdict on every skill.
    pub fn flag(&self, suspicious: bool, malware: bool) {
        self.state.lock().unwrap().moderation =
            json!({"isSuspicious": suspicious, "isMalwareBlocked": malware});
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Reply {
        let query: HashMap<_, _> = url::form_urlencoded::parse(request.query.as_bytes()).collect();
        let asked = |name| query.get(name).map(ToString::to_string).unwrap_or_default();
        let is_known = request.header("authorization") == Some(&format!("Bearer {}", Registry::TOKEN));
        let route = request.path.trim_start_matches("/api/v1/");
        let found = match (request.method.as_str(), route) {
            ("POST", _) | (_, "whoami") if !is_known => return Reply::status(401).body("Unauthorized"),
            ("GET", "whoami") => Some(json!({"user": {"handle": Registry::USER}})),
            ("GET", "resolve") => self.resolve(&asked("slug"), asked("hash")),
            ("POST", "skills/-/upload-url") => {
                let url = format!("http://{}/storage", request.header("host").unwrap());
                Some(json!({"uploadUrl": url, "uploadTicket": format!("ticket-{}", self.uploads.len())}))
            }
            ("POST", "/storage") => {
                self.uploads.push(request.body.clone());
                Some(json!({"storageId": (self.uploads.len() - 1).to_string()}))
            }
            ("POST", "skills") => return self.publish(&request.json()),
            ("GET", "download") => return self.download(&asked("slug"), &asked("version")),
            _ => route.strip_prefix("skills/").and_then(|slug| self.listing(slug)),
        };
        found.map_or_else(not_found, |body| Reply::json(&body))
    }

    fn resolve(&mut self, slug: &str, fingerprint: String) -> Option<Value> {
        self.fingerprint = fingerprint;
        let versions = self.skills.get(slug)?;
        let named = |version: &Version| json!({"version": version.name});
        let same = versions.iter().rfind(|version| version.fingerprint == self.fingerprint);
        Some(json!({"match": same.map(named), "latestVersion": versions.last().map(named)}))
    }

    fn publish(&mut self, release: &Value) -> Reply {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let (versions, name) =
            (self.skills.entry(text(&release["slug"])).or_default(), text(&release["version"]));
        if release["acceptLicenseTerms"] != true {
            return Reply::status(400).body("The licence terms must be accepted");
        }
        if versions.iter().any(|version| version.name == name) {
            return Reply::status(400).body("Version already exists");
        }
        let stored = |file: &Value| self.uploads[text(&file["storageId"]).parse::<usize>().unwrap()].clone();
        let files =
            release["files"].as_array().unwrap().iter().map(|file| (text(&file["path"]), stored(file)));
        versions.push(Version { name, fingerprint: self.fingerprint.clone(), files: files.collect() });
        Reply::json(
            &json!({"ok": true, "skillId": "skill", "versionId": "version", "publicationStatus": "published"}),
        )
    }

    fn listing(&self, slug: &str) -> Option<Value> {
        Some(json!({
            "skill": {"slug": slug, "displayName": slug, "tags": {}, "stats": {}, "createdAt": 0, "updatedAt": 0},
            "latestVersion": {"version": self.skills.get(slug)?.last()?.name, "createdAt": 0, "changelog": ""},
            "owner": {"handle": Registry::USER},
            "moderation": self.moderation,
        }))
    }

    fn download(&self, slug: &str, version: &str) -> Reply {
        let found = self.skills.get(slug).and_then(|versions| versions.iter().find(|it| it.name == version));
        found.map_or_else(not_found, |version| {
            let files = version.files.iter().map(|(path, bytes)| (path.as_str(), bytes.as_slice()));
            Reply::ok(zip(files.chain([("_meta.json", &b"{}"[..])])))
        })
    }
}

fn not_found() -> Reply {
    Reply::status(404).body("Skill not found")
}

/// An archive of these files, whatever their paths are, without run bits.
pub fn zip<'a>(files: impl IntoIterator<Item = (&'a str, impl AsRef<[u8]>)>) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, bytes) in files {
        archive.start_file(path, SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes.as_ref()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

//! Tokens, and the sign-ins made with them.
//!
//! Each is a file named by its digest. Checking one therefore waits for no transaction, revoking one takes
//! effect at once, and neither a backup of the database nor another machine's backend holds any.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use jiff::fmt::serde::timestamp::millisecond;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};
use taskflow_core::{Clock, Period, SecretRef, digest, id};
use tempfile::NamedTempFile;

use crate::{Engine, Error, launch};

/// Holds the owner's token, in place of the generated one.
pub const TOKEN_VARIABLE: &str = "TASKFLOW_TOKEN";
const NAMED: &str = "token";
/// What a pass of the owner's refers to when the process that issues it cannot know the daemon's token.
const OWNER: &str = "owner";
const LONGEST_NAME: usize = 100;

/// What a token allows. Each includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Scope {
    View,
    Approve,
    All,
}

/// Whoever has a token.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Holder {
    /// Who they are to a gate, and on record.
    pub name: String,
    pub scope: Scope,
    /// The owner's token has none.
    #[serde(with = "millisecond::optional")]
    pub created_at: Option<Timestamp>,
    #[serde(skip)]
    digest: String,
}

/// A secret that stands in for a token for a while, and dies with it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display)]
#[strum(serialize_all = "snake_case")]
pub enum Pass {
    /// In a sign-in link.
    Link,
    /// In a browser's cookie.
    Session,
}

impl Pass {
    pub fn lifetime(self) -> Period {
        match self {
            Self::Link => Period::seconds(15 * 60),
            Self::Session => Period::days(30),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Issued {
    token_digest: String,
    expires_at: Timestamp,
}

pub struct Keyring {
    folder: PathBuf,
    owner: Holder,
    owner_token: String,
    clock: Arc<dyn Clock>,
}

impl Keyring {
    /// Generates the owner's token, if the environment has none and that has not been done yet.
    pub fn open(engine: &Engine) -> Result<Self, Error> {
        let folder = engine.home.path().join("access");
        fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
        let owner_token = match engine.env.get(TOKEN_VARIABLE).filter(|token| !token.trim().is_empty()) {
            Some(token) => token.trim().to_owned(),
            None => generated_token(engine)?,
        };
        let (name, digest) = (launch::user(&engine.env), digest(&owner_token));
        let owner = Holder { name, scope: Scope::All, created_at: None, digest };
        Ok(Self { folder, owner, owner_token, clock: Arc::clone(&engine.clock) })
    }

    pub fn owner_token(&self) -> &str {
        &self.owner_token
    }

    /// Makes a named token. It is returned this once, and never stored.
    pub fn add(&self, name: &str, scope: Scope) -> Result<String, Error> {
        let name = name.trim();
        if name.is_empty() || name.len() > LONGEST_NAME || name.contains(char::is_control) {
            return Err(Error::refused(format_args!(
                "a token's name is one line of 1 to {LONGEST_NAME} bytes"
            )));
        }
        if self.named(name).is_ok() {
            return Err(Error::refused(format_args!(
                "there is already a token named {name}; revoke it first, or choose another name"
            )));
        }
        let token = id::token();
        let holder =
            Holder { name: name.into(), scope, created_at: Some(self.clock.now()), digest: digest(&token) };
        create(&self.path(NAMED, &holder.digest), &serde_json::json!(holder).to_string())?;
        Ok(token)
    }

    /// The named tokens, by name.
    pub fn list(&self) -> Result<Vec<Holder>, Error> {
        let mut holders: Vec<_> =
            self.digests(NAMED)?.iter().filter_map(|digest| self.find(digest)).collect();
        holders.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(holders)
    }

    /// Also ends every sign-in that was made with the token.
    pub fn revoke(&self, name: &str) -> Result<(), Error> {
        let path = self.path(NAMED, &self.named(name)?.digest);
        fs::remove_file(&path).map_err(Error::io("remove", &path))
    }

    pub fn holder_of(&self, token: &str) -> Option<Holder> {
        self.find(&digest(token.trim()))
    }

    /// A pass for a sign-in link: the owner's, or that of the token with this name.
    pub fn invite(&self, name: Option<&str>) -> Result<String, Error> {
        let named = name.map(|name| self.named(name)).transpose()?;
        self.issue(Pass::Link, named.map_or(OWNER.into(), |holder| holder.digest))
    }

    /// Trades a token, or a link's pass, for a session's pass. A link works once.
    pub fn sign_in(&self, secret: &str) -> Result<Option<String>, Error> {
        let invited = || self.bearer(Pass::Link, secret).filter(|_| self.withdraw(Pass::Link, secret));
        let holder = self.holder_of(secret).or_else(invited);
        holder.map(|holder| self.issue(Pass::Session, holder.digest)).transpose()
    }

    /// Whose pass this is, while it and its token last.
    pub fn bearer(&self, pass: Pass, secret: &str) -> Option<Holder> {
        let issued = self.live(pass, &digest(secret.trim()))?;
        if issued.token_digest == OWNER { Some(self.owner.clone()) } else { self.find(&issued.token_digest) }
    }

    /// Says whether there was such a pass.
    pub fn withdraw(&self, pass: Pass, secret: &str) -> bool {
        fs::remove_file(self.path(pass, &digest(secret.trim()))).is_ok()
    }

    fn issue(&self, pass: Pass, token_digest: String) -> Result<String, Error> {
        for expired in self.digests(pass)?.iter().filter(|digest| self.live(pass, digest).is_none()) {
            let _ = fs::remove_file(self.path(pass, expired));
        }
        let secret = id::token();
        let issued = Issued { token_digest, expires_at: pass.lifetime().after(self.clock.now()) };
        create(&self.path(pass, &digest(&secret)), &serde_json::json!(issued).to_string())?;
        Ok(secret)
    }

    fn live(&self, pass: Pass, digest: &str) -> Option<Issued> {
        read(&self.path(pass, digest)).filter(|issued: &Issued| self.clock.now() < issued.expires_at)
    }

    /// Digests are compared, not tokens, so the time that this takes tells nothing about a token.
    fn find(&self, digest: &str) -> Option<Holder> {
        if digest == self.owner.digest {
            return Some(self.owner.clone());
        }
        Some(Holder { digest: digest.into(), ..read(&self.path(NAMED, digest))? })
    }

    fn named(&self, name: &str) -> Result<Holder, Error> {
        let found = self.list()?.into_iter().find(|holder| holder.name.eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| {
            Error::refused(format_args!("no token is named {name}; see `taskflow token list`"))
        })
    }

    fn digests(&self, kind: impl std::fmt::Display) -> Result<Vec<String>, Error> {
        let prefix = format!("{kind}-");
        let files = fs::read_dir(&self.folder).map_err(Error::io("read", &self.folder))?;
        let digest_of =
            |file: fs::DirEntry| Some(file.file_name().to_str()?.strip_prefix(&prefix)?.to_owned());
        Ok(files.flatten().filter_map(digest_of).collect())
    }

    fn path(&self, kind: impl std::fmt::Display, digest: &str) -> PathBuf {
        self.folder.join(format!("{kind}-{digest}"))
    }
}

fn generated_token(engine: &Engine) -> Result<String, Error> {
    let path = engine.home.path().join("token");
    if !path.exists() {
        create(&path, &id::token())?;
    }
    match SecretRef::File(path.clone()).read(&engine.env).map_err(Error::refused)? {
        token if token.is_empty() => {
            Err(Error::refused(format_args!("{} is empty; delete it to get a new token", path.display())))
        }
        token => Ok(token),
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Writes a whole file that only its owner can read, unless another process got there first.
fn create(path: &Path, text: &str) -> Result<(), Error> {
    let write = || {
        let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        writeln!(file, "{text}")?;
        file.as_file().sync_data()?;
        match file.persist_noclobber(path) {
            Err(refusal) if refusal.error.kind() != ErrorKind::AlreadyExists => Err(refusal.error),
            _ => Ok(()),
        }
    };
    write().map_err(Error::io("write", path))
}

#[cfg(test)]
mod tests {
    use taskflow_core::{Env, ManualClock};

    use super::*;
    use crate::{Config, Home};

    #[test]
    fn passes_expire_and_die_with_their_token() {
        let (folder, clock) = (tempfile::tempdir().unwrap(), ManualClock::new(Timestamp::UNIX_EPOCH));
        let keyring = |token: &str| {
            let (home, env) = (Home::at(folder.path()).unwrap(), Env::from_iter([(TOKEN_VARIABLE, token)]));
            Keyring::open(&Engine::new(home, Config::default(), env, Arc::new(clock.clone())).unwrap())
                .unwrap()
        };
        let keys = keyring("first");
        let (used, late) = (keys.invite(None).unwrap(), keys.invite(None).unwrap());
        let session = keys.sign_in(&used).unwrap().unwrap();
        assert_eq!(keys.sign_in(&used).unwrap(), None);
        assert_eq!(keys.holder_of(&session), None);

        clock.advance(Pass::Link.lifetime().0);
        assert_eq!(keys.sign_in(&late).unwrap(), None);
        assert_eq!(keys.bearer(Pass::Session, &session).unwrap().scope, Scope::All);
        assert_eq!(keyring("second").bearer(Pass::Session, &session), None);

        clock.advance(Pass::Session.lifetime().0);
        assert_eq!(keys.bearer(Pass::Session, &session), None);
    }
}

//! ClawHub's HTTP API.

mod login;

use std::time::Duration;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use taskflow_connectors::http::{self, Method, RequestBuilder, Response, StatusCode, header};
use taskflow_core::{Env, digest};
use url::Url;

use self::login::Login;
use crate::Error;
use crate::package::extension;

const PUBLIC_REGISTRY: &str = "https://clawhub.ai";

/// How often, and for how long at most, a rate limit is waited out.
const RATE_LIMIT_WAITS: usize = 3;
const LONGEST_WAIT: Duration = Duration::from_mins(1);

const TRANSFER_TIMEOUT: Duration = Duration::from_mins(5);

pub struct Hub {
    registry: Url,
    token: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Resolved {
    /// The version that has the same files.
    pub r#match: Option<Versioned>,
    pub latest_version: Option<Versioned>,
}

#[derive(Deserialize)]
pub(crate) struct Versioned {
    pub version: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Listing {
    pub latest_version: Option<Versioned>,
    pub owner: Option<User>,
    pub moderation: Option<Moderation>,
}

#[derive(Deserialize)]
pub(crate) struct User {
    pub handle: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Moderation {
    pub is_suspicious: bool,
    pub is_malware_blocked: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Receipt {
    pub publication_status: Option<String>,
}

impl Hub {
    /// The given registry, or the one that the `clawhub` CLI is set to, with that CLI's login.
    pub fn find(registry: Option<&str>, env: &Env) -> Result<Self, Error> {
        let login = Login::read(env)?;
        let set = || login::setting(env, "REGISTRY").or_else(|| login::setting(env, "SITE"));
        let address = registry.map(String::from).or_else(set).or(login.registry);
        let registry =
            Url::parse(&format!("{}/", address.as_deref().unwrap_or(PUBLIC_REGISTRY).trim_end_matches('/')))
                .map_err(|cause| {
                    Error::refused(format_args!("the registry's address is not a URL: {cause}"))
                })?;
        Ok(Self { registry, token: login.token.filter(|token| !token.is_empty()) })
    }

    pub fn host(&self) -> String {
        http::host_of(&self.registry)
    }

    /// The handle of the user who is logged in.
    pub(crate) async fn whoami(&self) -> Result<String, Error> {
        #[derive(Deserialize)]
        struct Whoami {
            user: User,
        }
        if self.token.is_none() {
            return Err(Error::refused("you are not logged in to ClawHub; run `clawhub login`"));
        }
        let Whoami { user } = self.parse(self.get("whoami", &[]).await?)?;
        let handle = user.handle.map(|handle| handle.trim_start_matches('@').to_owned());
        handle.ok_or_else(|| {
            Error::refused("your ClawHub account has no handle; name a publisher with --owner")
        })
    }

    pub(crate) async fn resolve(
        &self,
        slug: &str,
        owner: &str,
        fingerprint: &str,
    ) -> Result<Resolved, Error> {
        let query = [("slug", Some(slug)), ("ownerHandle", Some(owner)), ("hash", Some(fingerprint))];
        let response = self.get("resolve", &query).await?;
        if response.status == StatusCode::NOT_FOUND { Ok(Resolved::default()) } else { self.parse(response) }
    }

    /// Stores a file, and returns its entry for [`publish`](Self::publish).
    pub(crate) async fn upload(&self, path: &str, bytes: &[u8]) -> Result<Value, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Slot {
            upload_url: Url,
            upload_ticket: String,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Stored {
            storage_id: String,
        }
        let kind = content_type(path);
        let mut file =
            json!({"path": path, "size": bytes.len(), "sha256": digest(bytes), "contentType": kind});
        let slot: Slot = self.post("skills/-/upload-url", &file).await?;
        let with_bytes = |request: RequestBuilder| {
            request.header(header::CONTENT_TYPE, kind).body(bytes.to_vec()).timeout(TRANSFER_TIMEOUT)
        };
        let stored: Stored = self.parse(self.send(Method::POST, &slot.upload_url, with_bytes).await?)?;
        file["storageId"] = stored.storage_id.into();
        file["uploadTicket"] = slot.upload_ticket.into();
        Ok(file)
    }

    pub(crate) async fn publish(&self, release: &Value) -> Result<Receipt, Error> {
        self.post("skills", release).await
    }

    pub(crate) async fn listing(&self, slug: &str, owner: Option<&str>) -> Result<Option<Listing>, Error> {
        let response = self.get(&format!("skills/{slug}"), &[("ownerHandle", owner)]).await?;
        if response.status == StatusCode::NOT_FOUND { Ok(None) } else { self.parse(response).map(Some) }
    }

    /// The skill as a zip archive.
    pub(crate) async fn download(
        &self,
        slug: &str,
        owner: Option<&str>,
        version: &str,
    ) -> Result<Vec<u8>, Error> {
        let url = self
            .url("download", &[("slug", Some(slug)), ("ownerHandle", owner), ("version", Some(version))])?;
        let mut response = self.send(Method::GET, &url, |request| request.timeout(TRANSFER_TIMEOUT)).await?;
        if response.status.is_redirection()
            && let Some(storage) = response.header("location").and_then(|location| url.join(location).ok())
        {
            response = http::send(http::get(&storage)?.timeout(TRANSFER_TIMEOUT)).await?;
        }
        Ok(self.accepted(response)?.body)
    }

    async fn get(&self, route: &str, query: &[(&str, Option<&str>)]) -> Result<Response, Error> {
        self.send(Method::GET, &self.url(route, query)?, |request| request).await
    }

    async fn post<T: DeserializeOwned>(&self, route: &str, body: &impl Serialize) -> Result<T, Error> {
        self.parse(self.send(Method::POST, &self.url(route, &[])?, |request| request.json(body)).await?)
    }

    fn url(&self, route: &str, query: &[(&str, Option<&str>)]) -> Result<Url, Error> {
        let mut url = self.registry.join(&format!("api/v1/{route}")).map_err(Error::refused)?;
        for (name, value) in query.iter().filter_map(|(name, value)| Some((name, (*value)?))) {
            url.query_pairs_mut().append_pair(name, value);
        }
        Ok(url)
    }

    async fn send(
        &self,
        method: Method,
        url: &Url,
        prepare: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, Error> {
        if url.scheme() != "https" && !http::is_loopback(url) {
            return Err(Error::refused(format_args!("the registry {} must use https", http::host_of(url))));
        }
        let mut waits = 0..RATE_LIMIT_WAITS;
        loop {
            let mut request = prepare(http::request(method.clone(), url)?);
            if let Some(token) = &self.token {
                request = request.bearer_auth(token);
            }
            let response = http::send(request).await?;
            let wait = response.retry_after(Timestamp::now()).unwrap_or(Duration::from_secs(1));
            if response.status != StatusCode::TOO_MANY_REQUESTS
                || wait > LONGEST_WAIT
                || waits.next().is_none()
            {
                return Ok(response);
            }
            tokio::time::sleep(wait).await;
        }
    }

    fn parse<T: DeserializeOwned>(&self, response: Response) -> Result<T, Error> {
        self.accepted(response)?.json().map_err(|cause| {
            Error::refused(format_args!("{} did not answer as a ClawHub registry does: {cause}", self.host()))
        })
    }

    fn accepted(&self, response: Response) -> Result<Response, Error> {
        let Some(error) = response.status_error() else { return Ok(response) };
        let mut masker = taskflow_core::Masker::default();
        self.token.iter().for_each(|token| masker.add(token));
        let advice = match response.status {
            StatusCode::UNAUTHORIZED => "; run `clawhub login`",
            StatusCode::TOO_MANY_REQUESTS => "; try again later",
            _ => "",
        };
        Err(Error::refused(format_args!("{error}: {}{advice}", masker.mask(&response.excerpt()))))
    }
}

/// The type that the `clawhub` CLI declares, for the kinds of file that workflows come with.
fn content_type(path: &str) -> &'static str {
    match &*extension(path) {
        "atom" => "application/atom+xml",
        "css" => "text/css",
        "csv" => "text/csv",
        "gif" => "image/gif",
        "htm" | "html" => "text/html",
        "jpeg" | "jpg" => "image/jpeg",
        "js" | "mjs" => "text/javascript",
        "json" => "application/json",
        "markdown" | "md" => "text/markdown",
        "pdf" => "application/pdf",
        "png" => "image/png",
        "rss" => "application/rss+xml",
        "sh" => "application/x-sh",
        "sql" => "application/sql",
        "svg" => "image/svg+xml",
        "toml" => "application/toml",
        "txt" => "text/plain",
        "xml" => "application/xml",
        "yaml" | "yml" => "text/yaml",
        _ => "application/octet-stream",
    }
}

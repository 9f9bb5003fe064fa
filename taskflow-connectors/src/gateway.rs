//! The client for an OpenClaw gateway's `POST /tools/invoke`.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use taskflow_core::{Env, Failure, SecretError, SecretRef};
use url::Url;

use crate::http::{self, HttpError, StatusCode};

/// The `[gateway]` section of the configuration.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GatewayConfig {
    pub url: Option<Url>,
    pub token: Option<SecretRef>,
}

#[derive(Clone)]
pub struct Gateway {
    endpoint: Url,
    token: Option<String>,
    timeout: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum GatewayError {
    #[error("no OpenClaw gateway is configured; set OPENCLAW_URL, or `url` under [gateway] in config.toml")]
    NotConfigured,
    #[error("the gateway's address is not a URL; write it like http://127.0.0.1:18789")]
    BadUrl,
    #[error("the gateway's token: {0}")]
    Token(#[from] SecretError),
    #[error("the gateway refused the token; check OPENCLAW_TOKEN, or `token` under [gateway] in config.toml")]
    Unauthorized,
    #[error("the gateway does not offer the tool `{0}`; enable and allow it in OpenClaw's configuration")]
    NoSuchTool(String),
    /// The gateway's own account of a failed call.
    #[error("the gateway answered {status}: {message}")]
    Refused { status: StatusCode, message: String },
    #[error(transparent)]
    Http(#[from] HttpError),
}

impl Gateway {
    /// The gateway that the environment names, else the one in the configuration.
    pub fn find(config: &GatewayConfig, env: &Env) -> Result<Self, GatewayError> {
        let variable =
            |name| env.get(&format!("OPENCLAW_{name}")).or_else(|| env.get(&format!("CLAWD_{name}")));
        let url = match variable("URL") {
            Some(url) => url.parse().map_err(|_| GatewayError::BadUrl)?,
            None => config.url.clone().ok_or(GatewayError::NotConfigured)?,
        };
        // The configured token belongs to the configured gateway and goes to no other.
        let own_token = config.token.as_ref().filter(|_| config.url.as_ref().is_none_or(|own| *own == url));
        let token = match own_token {
            Some(token) => Some(token.read(env)?),
            None => variable("TOKEN"),
        };
        let endpoint = url.join("/tools/invoke").map_err(|_| GatewayError::BadUrl)?;
        Ok(Self { endpoint, token, timeout: http::DEFAULT_TIMEOUT })
    }

    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Calls a tool and returns its `result`, whose `details` hold the tool's own answer.
    pub async fn invoke(&self, tool: &str, action: &str, args: Value) -> Result<Value, GatewayError> {
        let body = json!({"tool": tool, "action": action, "args": args});
        let mut request = http::post(&self.endpoint)?.timeout(self.timeout).json(&body);
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        let response = http::send(request).await?;
        let mut reply: Value = response.json().unwrap_or_default();
        match response.status {
            StatusCode::OK if reply["ok"] == true => Ok(reply["result"].take()),
            StatusCode::UNAUTHORIZED => Err(GatewayError::Unauthorized),
            StatusCode::NOT_FOUND if reply["ok"] == false => Err(GatewayError::NoSuchTool(tool.to_owned())),
            status => {
                let message =
                    reply["error"]["message"].as_str().map_or_else(|| response.excerpt(), str::to_owned);
                Err(GatewayError::Refused { status, message })
            }
        }
    }

    /// Checks that `llm-task`, `message`, `lobster` or `browser` is enabled, without putting it to work.
    ///
    /// The gateway has no list of tools and ignores `dryRun`, so this asks for a `status` with no
    /// arguments: a tool that is there answers or complains, and one that is not is a 404.
    pub async fn probe(&self, tool: &str) -> Result<(), GatewayError> {
        match self.invoke(tool, "status", json!({})).await {
            Err(GatewayError::Refused { status, .. }) if matches!(status.as_u16(), 400 | 500) => Ok(()),
            answer => answer.map(drop),
        }
    }
}

impl GatewayError {
    /// Whether the same call could succeed later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Http(error) => error.is_transient(),
            Self::Refused { status, .. } => http::is_transient(*status),
            _ => false,
        }
    }
}

impl From<GatewayError> for Failure {
    fn from(error: GatewayError) -> Self {
        if error.is_transient() { Self::transient(error) } else { Self::permanent(error) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use taskflow_core::{Env, SecretRef};
    use taskflow_testkit::{Reply, Server};

    use super::{Gateway, GatewayConfig, GatewayError};

    fn env(server: &Server) -> Env {
        Env::from_iter([("OPENCLAW_URL", server.url("")), ("OPENCLAW_TOKEN", "from-env".into())])
    }

    #[tokio::test]
    async fn a_configured_token_goes_only_to_the_configured_gateway() {
        let server = Server::scripted([Reply::json(&json!({"ok": true, "result": {"details": 7}}))]);
        let config = GatewayConfig {
            url: Some("http://gateway.example".parse().unwrap()),
            token: Some(SecretRef::Env("PATH".into())),
        };
        let gateway = Gateway::find(&config, &env(&server)).unwrap();
        assert_eq!(gateway.invoke("message", "send", json!({})).await.unwrap()["details"], 7);
        let request = server.wait_for(1);
        assert_eq!(request.path, "/tools/invoke");
        assert_eq!(request.header("authorization"), Some("Bearer from-env"));
    }

    #[tokio::test]
    async fn a_probe_tells_a_missing_tool_from_one_that_wants_arguments() {
        let failure =
            |status| Reply::status(status).json_body(&json!({"ok": false, "error": {"message": "no"}}));
        let server = Server::scripted([failure(500), failure(404), Reply::status(401)]);
        let gateway = Gateway::find(&GatewayConfig::default(), &env(&server)).unwrap();
        assert!(gateway.probe("llm-task").await.is_ok());
        assert!(matches!(gateway.probe("llm-task").await, Err(GatewayError::NoSuchTool(_))));
        assert!(matches!(gateway.probe("llm-task").await, Err(GatewayError::Unauthorized)));
    }
}

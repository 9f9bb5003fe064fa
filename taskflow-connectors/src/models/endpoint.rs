//! Where a provider is, and the key that opens it.

use taskflow_core::{Env, Masker};
use url::Url;

use super::ModelId;
use super::config::{ModelsConfig, Protocol, ProviderConfig};
use super::error::{Fault, ModelError};

const OLLAMA_PORT: u16 = 11434;

struct BuiltIn {
    name: &'static str,
    protocol: Protocol,
    base_url: &'static str,
    url_variable: &'static str,
    key_variables: &'static [&'static str],
}

const BUILT_IN: [BuiltIn; 5] = [
    BuiltIn {
        name: "openai",
        protocol: Protocol::OpenAi,
        base_url: "https://api.openai.com/v1",
        url_variable: "OPENAI_BASE_URL",
        key_variables: &["OPENAI_API_KEY"],
    },
    BuiltIn {
        name: "anthropic",
        protocol: Protocol::Anthropic,
        base_url: "https://api.anthropic.com",
        url_variable: "ANTHROPIC_BASE_URL",
        key_variables: &["ANTHROPIC_API_KEY"],
    },
    BuiltIn {
        name: "gemini",
        protocol: Protocol::Gemini,
        base_url: "https://generativelanguage.googleapis.com",
        url_variable: "GOOGLE_GEMINI_BASE_URL",
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    },
    BuiltIn {
        name: "ollama",
        protocol: Protocol::Ollama,
        base_url: "http://127.0.0.1:11434",
        url_variable: "OLLAMA_HOST",
        key_variables: &["OLLAMA_API_KEY"],
    },
    BuiltIn {
        name: "openrouter",
        protocol: Protocol::OpenRouter,
        base_url: "https://openrouter.ai/api/v1",
        url_variable: "OPENROUTER_BASE_URL",
        key_variables: &["OPENROUTER_API_KEY"],
    },
];

pub(super) fn key_variables() -> impl Iterator<Item = &'static str> {
    BUILT_IN.iter().flat_map(|provider| provider.key_variables).copied()
}

/// The variables that give the built-in providers other addresses.
pub fn url_variables() -> impl Iterator<Item = &'static str> {
    BUILT_IN.iter().map(|provider| provider.url_variable)
}

impl ModelId {
    /// The variable that holds the key of its provider, if that is a built-in one.
    pub fn key_variable(&self) -> Option<&'static str> {
        BUILT_IN.iter().find(|provider| provider.name == self.provider())?.key_variables.first().copied()
    }
}

pub(super) struct Endpoint {
    pub protocol: Protocol,
    pub base: Url,
    pub key: Option<String>,
    /// Where the user puts the key.
    pub key_place: String,
}

impl Endpoint {
    pub fn of(provider: &str, config: &ModelsConfig, env: &Env) -> Result<Self, ModelError> {
        let configured = config.providers.iter().find(|(name, _)| name.eq_ignore_ascii_case(provider));
        let settings = configured.map(|(_, settings)| settings.clone()).unwrap_or_default();
        let key = settings.api_key.as_ref().map(|secret| secret.read(env)).transpose().map_err(setup)?;
        let key_place = format!("models.providers.{provider}.api_key");
        if let Some(built_in) = BUILT_IN.iter().find(|built_in| built_in.name == provider) {
            return built_in.endpoint(settings, key.map(|key| (key, key_place)), env);
        }
        let base = settings.base_url.ok_or_else(|| {
            let known = BUILT_IN.map(|built_in| built_in.name).join(", ");
            setup(format_args!(
                "there is no provider `{provider}`; use {known} or openclaw, \
                 or give models.providers.{provider} a base_url in config.toml"
            ))
        })?;
        Ok(Self { protocol: settings.api.unwrap_or(Protocol::OpenAi), base, key, key_place })
    }

    /// The base with these segments after it. A query, which some hosts need, is kept.
    pub fn url(&self, segments: &[&str]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }

    /// Servers quote a rejected key back in their errors.
    pub fn mask(&self, text: &str) -> String {
        let mut masker = Masker::default();
        masker.add(self.key.as_deref().unwrap_or_default());
        masker.mask(text)
    }
}

impl BuiltIn {
    fn endpoint(
        &self,
        settings: ProviderConfig,
        configured_key: Option<(String, String)>,
        env: &Env,
    ) -> Result<Endpoint, ModelError> {
        let public = self.parse_url(self.base_url)?;
        let from_env = env.get(self.url_variable).map(|text| self.parse_url(text.trim())).transpose()?;
        let base = from_env.or(settings.base_url).unwrap_or_else(|| public.clone());
        let in_env = |name: &&str| Some((env.get(name)?.trim().to_owned(), (*name).to_owned()));
        let (key, key_place) = configured_key.or_else(|| self.key_variables.iter().find_map(in_env)).unzip();
        let key_place = key_place.unwrap_or_else(|| self.key_variables.join(" or "));
        if key.is_none() && base == public && self.protocol != Protocol::Ollama {
            return Err(setup(format_args!("there is no API key; set {key_place} where taskflow runs")));
        }
        Ok(Endpoint { protocol: self.protocol, base, key, key_place })
    }

    fn parse_url(&self, text: &str) -> Result<Url, ModelError> {
        // Ollama's own tools take a bare `HOST` or `HOST:PORT`.
        let url = match (self.protocol, text.contains("://"), text.contains(':')) {
            (Protocol::Ollama, false, true) => format!("http://{text}").parse(),
            (Protocol::Ollama, false, false) => format!("http://{text}:{OLLAMA_PORT}").parse(),
            _ => text.parse::<Url>(),
        };
        url.ok().filter(Url::has_host).ok_or_else(|| {
            setup(format_args!("{} is not a URL; write one like {}", self.url_variable, self.base_url))
        })
    }
}

fn setup(message: impl std::fmt::Display) -> ModelError {
    Fault::Setup.because(message)
}

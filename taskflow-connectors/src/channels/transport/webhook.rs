//! JSON posted to any address, with the headers and signature of Standard Webhooks.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use sha2::Sha256;
use url::Url;

use super::{Pending, Transport, web};
use crate::channels::render::Draft;
use crate::channels::{Part, SendError};
use crate::http;

pub struct Webhook {
    pub url: Url,
    pub secret: Option<String>,
    pub token: Option<String>,
    pub deduplicates: bool,
}

impl Transport for Webhook {
    fn render(&self, draft: &Draft) -> Result<Vec<String>, SendError> {
        Ok(vec![draft.json().to_string()])
    }

    fn send<'a>(&'a self, part: &'a Part, now: Timestamp) -> Pending<'a, Option<String>> {
        Box::pin(async move {
            let mut request = web::post_json(&self.url, &part.body)?
                .header("idempotency-key", &part.key)
                .header("webhook-id", &part.key)
                .header("webhook-timestamp", now.as_second());
            if let Some(secret) = &self.secret {
                request = request.header("webhook-signature", signature(secret, part, now)?);
            }
            if let Some(token) = &self.token {
                request = request.bearer_auth(token);
            }
            let (response, answer) = web::exchange(request).await?;
            if response.status.is_success() {
                Ok(web::id(&answer["id"]).or_else(|| web::id(&answer["messageId"])))
            } else {
                Err(web::quoted_refusal(&response, now))
            }
        })
    }

    /// Any request at all might set the receiver off.
    fn probe(&self) -> Pending<'_, String> {
        Box::pin(async move {
            self.secret.as_deref().map(key).transpose()?;
            Ok(format!("a webhook at {} is configured", http::host_of(&self.url)))
        })
    }

    fn deduplicates(&self) -> bool {
        self.deduplicates
    }
}

fn signature(secret: &str, part: &Part, now: Timestamp) -> Result<String, SendError> {
    let mut mac = Hmac::<Sha256>::new_from_slice(&key(secret)?).map_err(SendError::permanent)?;
    mac.update(format!("{}.{}.{}", part.key, now.as_second(), part.body).as_bytes());
    Ok(format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes())))
}

fn key(secret: &str) -> Result<Vec<u8>, SendError> {
    let Some(encoded) = secret.strip_prefix("whsec_") else { return Ok(secret.into()) };
    let advice = "the webhook's secret starts with whsec_, so the rest must be base64";
    BASE64_STANDARD.decode(encoded).map_err(|_| SendError::permanent(advice))
}

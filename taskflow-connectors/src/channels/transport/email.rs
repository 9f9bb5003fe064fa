//! Email over SMTP, as plain text and HTML.
//!
//! The exchange is driven in stages, since only a silence after the message itself leaves it in doubt.

use std::error::Error;
use std::net::IpAddr;
use std::{fs, io, iter};

use jiff::Timestamp;
use lettre::Address;
use lettre::message::header::{HeaderName, HeaderValue};
use lettre::message::{MultiPart, SinglePart};
use lettre::transport::smtp::authentication::{Credentials, Mechanism};
use lettre::transport::smtp::client::{AsyncSmtpConnection, Certificate, TlsParameters};
use lettre::transport::smtp::commands::{Data, Mail, Rcpt};
use lettre::transport::smtp::extension::{ClientId, MailParameter};
use lettre::transport::smtp::{self, SUBMISSION_PORT, SUBMISSIONS_PORT};
use taskflow_core::digest;
use tokio::time::timeout;

use super::{PATIENCE, Pending, Transport};
use crate::channels::render::Draft;
use crate::channels::{Content, EmailConfig, Part, SendError, SmtpTls};

/// A subject is cut to this many characters.
const LONGEST_SUBJECT: usize = 200;

pub struct Email {
    pub config: EmailConfig,
    pub password: Option<String>,
    pub to: Address,
}

impl Transport for Email {
    fn render(&self, draft: &Draft) -> Result<Vec<String>, SendError> {
        let message = draft.message;
        let title: String = message.title().chars().take(LONGEST_SUBJECT).collect();
        // The date keeps mail clients from folding every day's briefing into one thread.
        let subject = match message.content {
            Content::Notice(_) => title,
            _ => format!("{title}, {}", message.local_time().strftime("%-d %b %Y")),
        };
        let boundary = digest(draft.id).split_off(24);
        let alternatives = MultiPart::alternative()
            .boundary(boundary)
            .singlepart(SinglePart::plain(draft.text()))
            .singlepart(SinglePart::html(draft.html()));
        let mail = lettre::Message::builder()
            .from(self.config.from.clone())
            .to(self.to.clone().into())
            .subject(subject)
            .date(message.at.try_into().map_err(SendError::permanent)?)
            .message_id(Some(self.message_id(draft.id)))
            .raw_header(HeaderValue::new(
                HeaderName::new_from_ascii_str("Auto-Submitted"),
                "auto-generated".into(),
            ))
            .multipart(alternatives)
            .map_err(SendError::permanent)?;
        Ok(vec![String::from_utf8_lossy(&mail.formatted()).into_owned()])
    }

    fn send<'a>(&'a self, part: &'a Part, _: Timestamp) -> Pending<'a, Option<String>> {
        Box::pin(async move {
            let mut connection = self.in_time(self.announce(part)).await?;
            let host = &self.config.host;
            match timeout(PATIENCE, connection.message(part.body.as_bytes())).await {
                Ok(Ok(_)) => {}
                Ok(Err(refused)) if refused.status().is_some() => return Err(self.refusal(&refused)),
                Ok(Err(cause)) => {
                    return Err(SendError::unknown(format_args!("the connection to {host} broke: {cause}")));
                }
                Err(_) => {
                    return Err(SendError::unknown(format_args!(
                        "{host} did not confirm the message in time"
                    )));
                }
            }
            // The acknowledgement need not wait for a goodbye.
            tokio::spawn(async move { timeout(PATIENCE, connection.abort()).await });
            Ok(Some(self.message_id(&part.key)))
        })
    }

    fn probe(&self) -> Pending<'_, String> {
        Box::pin(self.in_time(async move {
            self.connect().await?.abort().await;
            Ok(format!("{} accepts the connection", self.config.host))
        }))
    }
}

impl Email {
    fn message_id(&self, id: &str) -> String {
        format!("<{id}@{}>", self.config.from.email.domain())
    }

    /// Goes as far as the server's invitation to send the message.
    async fn announce(&self, part: &Part) -> Result<AsyncSmtpConnection, SendError> {
        let mut connection = self.connect().await?;
        let options = (!part.body.is_ascii()).then_some(MailParameter::SmtpUtfEight).into_iter().collect();
        let envelope = async {
            connection.command(Mail::new(Some(self.config.from.email.clone()), options)).await?;
            connection.command(Rcpt::new(self.to.clone(), Vec::new())).await?;
            connection.command(Data).await
        };
        envelope.await.map_err(|error| self.refusal(&error))?;
        Ok(connection)
    }

    async fn connect(&self) -> Result<AsyncSmtpConnection, SendError> {
        let EmailConfig { host, port, tls, from, username, .. } = &self.config;
        let tls = tls.unwrap_or(if *port == Some(SUBMISSIONS_PORT) {
            SmtpTls::Implicit
        } else {
            SmtpTls::Starttls
        });
        let port = port.unwrap_or(if tls == SmtpTls::Implicit { SUBMISSIONS_PORT } else { SUBMISSION_PORT });
        let local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        if tls == SmtpTls::None && self.password.is_some() && !local {
            return Err(SendError::permanent("a password is not sent without TLS; remove `tls = \"none\"`"));
        }
        let secure = |mode| (tls == mode).then(|| self.tls_parameters()).transpose();
        let (implicit, upgrade) = (secure(SmtpTls::Implicit)?, secure(SmtpTls::Starttls)?);
        let name = ClientId::Domain(from.email.domain().to_owned());
        let handshake = async {
            let mut connection =
                AsyncSmtpConnection::connect_tokio1((host.as_str(), port), None, &name, implicit, None)
                    .await?;
            if let Some(parameters) = upgrade {
                connection.starttls(parameters, &name).await?;
            }
            if let Some(password) = &self.password {
                let user = username.clone().unwrap_or_else(|| from.email.to_string());
                let credentials = Credentials::new(user, password.clone());
                connection.auth(&[Mechanism::Plain, Mechanism::Login], &credentials).await?;
            }
            Ok(connection)
        };
        handshake.await.map_err(|error| self.refusal(&error))
    }

    fn tls_parameters(&self) -> Result<TlsParameters, SendError> {
        let mut builder = TlsParameters::builder(self.config.host.clone());
        if let Some(path) = &self.config.ca_file {
            let unusable = |cause: &dyn Error| {
                SendError::permanent(format_args!(
                    "cannot use the certificate in {}: {cause}",
                    path.display()
                ))
            };
            let pem = fs::read(path).map_err(|cause| unusable(&cause))?;
            builder =
                builder.add_root_certificate(Certificate::from_pem(&pem).map_err(|cause| unusable(&cause))?);
        }
        builder.build().map_err(SendError::permanent)
    }

    /// For the stages before the message, when nothing can have been delivered.
    async fn in_time<T>(&self, stage: impl Future<Output = Result<T, SendError>>) -> Result<T, SendError> {
        let late =
            |_| SendError::transient(format_args!("{} did not answer in time", self.config.host), None);
        timeout(PATIENCE, stage).await.map_err(late)?
    }

    fn refusal(&self, error: &smtp::Error) -> SendError {
        let message = format!("the mail server {}: {error}", self.config.host);
        if error.is_permanent() || error.is_client() || error.is_tls() || is_untrusted(error) {
            SendError::permanent(format_args!(
                "{message}; check the address, and [channels.email] in config.toml"
            ))
        } else {
            SendError::transient(message, None)
        }
    }
}

/// A failed handshake comes wrapped as a connection error, around rustls's invalid data.
fn is_untrusted(error: &smtp::Error) -> bool {
    let mut causes = iter::successors(error.source(), |cause| (*cause).source());
    causes.any(|cause| {
        cause.downcast_ref::<io::Error>().is_some_and(|io| io.kind() == io::ErrorKind::InvalidData)
    })
}

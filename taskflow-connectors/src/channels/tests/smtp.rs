//! Against aiosmtpd, a real SMTP server. Install it with `pip install aiosmtpd`, then run
//! `cargo test -p taskflow-connectors smtp -- --ignored`. The `openssl` command makes its certificate.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Setup, TRANSIENT, briefing, point, sample};
use crate::channels::SendErrorKind;

struct MailServer {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
    config: Value,
    _certificates: TempDir,
}

impl MailServer {
    fn start(tls: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let mut python = Command::new("python3");
        python.args(["-c", include_str!("smtp_server.py"), tls]).current_dir(&folder);
        let mut process = python.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let port: u16 = lines.next().expect("aiosmtpd is installed").unwrap().parse().unwrap();
        let config = json!({
            "host": "127.0.0.1", "port": port, "tls": tls, "ca_file": folder.path().join("cert.pem"),
            "from": "Briefings <brief@example.com>", "password": {"env": "PASSWORD"},
        });
        Self { process, lines, config, _certificates: folder }
    }

    fn setup(&self, password: &str) -> Setup {
        Setup::new(json!({"email": self.config}), json!({}), &[("PASSWORD", password)])
    }

    fn received(&mut self) -> Value {
        self.lines.next().unwrap().unwrap().parse().unwrap()
    }
}

impl Drop for MailServer {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[tokio::test]
#[ignore = "needs aiosmtpd"]
async fn mail_arrives_over_tls_as_text_and_html() {
    let brief =
        briefing("Märkte\r\nBcc: all@example.com", vec![point("€ up\n.\nQUIT", "https://bank.example/")]);
    for tls in ["starttls", "implicit"] {
        let mut server = MailServer::start(tls);
        let setup = server.setup("right");
        setup.open("email:desk@example.com").unwrap().probe().await.unwrap();
        let ids = setup.send("email:desk@example.com", &brief).await.unwrap();
        let mail = server.received();
        assert_eq!((&mail["to"], &mail["encrypted"]), (&json!(["desk@example.com"]), &json!(true)));
        assert_eq!(mail["headers"]["Message-ID"], json!(ids[0]));
        assert_eq!(mail["headers"]["Subject"], "Märkte Bcc: all@example.com, 2 Mar 2026");
        assert_eq!(mail["headers"]["Bcc"], Value::Null);
        assert_eq!(mail["plain"].as_str().unwrap().replace('\r', "").trim_end(), brief.to_text());
        assert!(mail["html"].as_str().unwrap().contains("href=\"https://bank.example/\""));
    }
}

#[tokio::test]
#[ignore = "needs aiosmtpd"]
async fn only_silence_after_the_message_leaves_doubt() {
    let server = MailServer::start("starttls");
    for (password, mailbox, kind) in [
        ("wrong", "desk", SendErrorKind::Permanent),
        ("right", "nobody", SendErrorKind::Permanent),
        ("right", "greylisted", TRANSIENT),
        ("right", "drop-before", TRANSIENT),
        ("right", "drop-after", SendErrorKind::Unknown),
    ] {
        let error = server.setup(password).send(&format!("email:{mailbox}@example.com"), &sample()).await;
        assert_eq!(error.unwrap_err().kind, kind, "{mailbox}");
    }
}

#[tokio::test]
#[ignore = "needs aiosmtpd"]
async fn mail_never_goes_to_a_server_without_trusted_tls() {
    for (offered, asked) in [("starttls", "starttls"), ("implicit", "implicit"), ("none", "starttls")] {
        let mut server = MailServer::start(offered);
        server.config["tls"] = json!(asked);
        server.config["ca_file"] = Value::Null;
        let error = server.setup("right").send("email:desk@example.com", &sample()).await.unwrap_err();
        assert_eq!(error.kind, SendErrorKind::Permanent, "{error}");
    }
}

//! Email, through Mailpit: a real SMTP server, with TLS and a password.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::sandbox::{Ran, Running, Sandbox, eventually};

const CERTIFY: &str = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 \
    -subj /CN=mail -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -keyout key.pem -out cert.pem";

struct MailServer {
    sandbox: Sandbox,
    port: u16,
    _mailpit: Running,
}

impl MailServer {
    fn start(flags: &str) -> Self {
        let briefing = json!({
            "kind": "briefing", "title": "Märkte\r\nBcc: all@example.com", "createdAt": "2026-03-02T12:00:00Z",
            "model": "extractive",
            "points": [{"text": "Zinsen <script>bleiben</script> bei 4 %", "sources": [{
                "sourceUrl": "https://news.example/zins", "title": "Bank", "retrievedAt": "2026-03-02T12:00:00Z",
                "asOf": "2026-03-01"}]}],
        });
        let workflow = "args: {to: {default: desk@example.com}}\nsteps:\n- {id: brief, run: cat brief.json}\n\
                        - {id: send, stdin: $brief.stdout, deliver: 'email:${to}'}";
        let sandbox = Sandbox::new()
            .env("SMTP_PASSWORD", "open-sesame")
            .file("passwords", "briefings@example.com:open-sesame\n")
            .file("brief.json", briefing.to_string())
            .file("brief.lobster", workflow);
        let shell = |line: &str| Running::start(sandbox.program("sh").args(["-c", &format!("exec {line}")]));
        shell(CERTIFY).wait().ok();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mailpit = shell(&format!(
            "mailpit --smtp 127.0.0.1:{port} --listen unix:api.sock:600 --database mail.db --disable-version-check \
             --smtp-disable-rdns --smtp-strict-rfc-headers --smtp-auth-file passwords \
             --smtp-tls-cert cert.pem --smtp-tls-key key.pem {flags}"
        ));
        let server = Self { sandbox, port, _mailpit: mailpit };
        let listens = || std::net::TcpStream::connect(("127.0.0.1", port)).ok();
        eventually("Mailpit", || listens().and(server.get("info")));
        server
    }

    fn get(&self, path: &str) -> Option<Value> {
        let url = format!("http://localhost/api/v1/{path}");
        let answer =
            self.sandbox.program("curl").args(["--silent", "--unix-socket", "api.sock", &url]).output();
        serde_json::from_slice(&answer.unwrap().stdout).ok()
    }

    fn count(&self) -> Value {
        self.get("messages").unwrap()["total"].clone()
    }

    fn send(&self, settings: &str, flags: &str) -> Ran {
        let account = format!(
            "[channels.email]\nhost = '127.0.0.1'\nport = {}\nfrom = 'Briefings <briefings@example.com>'\n{settings}",
            self.port
        );
        self.sandbox.write("../state/config.toml", account);
        self.sandbox.run(&format!("run brief.lobster {flags}"))
    }
}

const ACCOUNT: &str = "password = {env = 'SMTP_PASSWORD'}\nca_file = 'cert.pem'\n";

#[test]
fn a_briefing_arrives_as_html_and_text_over_either_kind_of_tls() {
    for (flag, tls) in [("--smtp-require-starttls", "starttls"), ("--smtp-require-tls", "implicit")] {
        let server = MailServer::start(flag);
        server.send(&format!("{ACCOUNT}tls = '{tls}'"), "").ok();
        assert_eq!(server.count(), 1);
        let mail = server.get("message/latest").unwrap();
        let field = |name: &str| mail[name].as_str().unwrap();
        assert!(field("Subject").starts_with("Märkte Bcc: all@example.com, "), "{mail}");
        assert_eq!((&mail["To"][0]["Address"], &mail["Bcc"]), (&json!("desk@example.com"), &json!([])));
        assert!(field("Text").contains("1. Zinsen <script>bleiben</script> bei 4 %"));
        assert!(
            field("HTML").contains("&lt;script&gt;")
                && field("HTML").contains("href=\"https://news.example/zins\"")
        );
        server.sandbox.run("flow show workflow:brief --json").prints(field("MessageID"));
    }
}

#[test]
fn a_line_with_only_a_dot_does_not_end_the_message() {
    let server = MailServer::start("--smtp-require-starttls");
    server.sandbox.write("brief.json", "before\n.\nafter");
    server.send(ACCOUNT, "").ok();
    let text = server.get("message/latest").unwrap()["Text"].as_str().unwrap().replace('\r', "");
    assert_eq!(text.trim_end(), "before\n.\nafter");
}

#[test]
fn each_refusal_names_its_cause_and_sends_nothing() {
    let server = MailServer::start("--smtp-require-starttls --smtp-allowed-recipients '^desk@'");
    server.send("password = {env = 'SMTP_PASSWORD'}", "").exits(1).says("certificate");
    server.send("password = {env = 'USER'}\nca_file = 'cert.pem'", "").exits(1).says("535");
    server.send(ACCOUNT, "--arg to=nobody@example.com").exits(1).says("550");
    assert_eq!(server.count(), 0);
}

use std::io::{self, Write};
use std::sync::{Arc, OnceLock};

use serde_json::Value;

/// What the server does with one request.
#[derive(Debug, Clone)]
pub struct Reply {
    /// `None` closes the connection without an answer.
    status: Option<u16>,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    latch: Option<Latch>,
}

impl Reply {
    /// An empty reply with this status.
    pub fn status(status: u16) -> Self {
        Self { status: Some(status), ..Self::hang_up() }
    }

    /// `200` with this body.
    pub fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self::status(200).body(body)
    }

    /// `200` with this JSON body.
    pub fn json(value: &Value) -> Self {
        Self::status(200).json_body(value)
    }

    /// `302` to this location.
    pub fn redirect(location: &str) -> Self {
        Self::status(302).header("Location", location)
    }

    /// Reads the request, then closes the connection without an answer.
    pub fn hang_up() -> Self {
        Self { status: None, headers: Vec::new(), body: Vec::new(), latch: None }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = body.into();
        self
    }

    pub fn json_body(self, value: &Value) -> Self {
        self.header("Content-Type", "application/json").body(value.to_string())
    }

    /// Stalls this reply until the latch is released. The request is recorded meanwhile.
    pub fn held_by(mut self, latch: &Latch) -> Self {
        self.latch = Some(latch.clone());
        self
    }

    pub(crate) fn write_to(self, mut stream: impl Write) -> io::Result<()> {
        if let Some(latch) = &self.latch {
            latch.0.wait();
        }
        let Some(status) = self.status else { return Ok(()) };
        let mut message = Vec::new();
        write!(message, "HTTP/1.1 {status} \r\nConnection: close\r\n")?;
        for (name, value) in &self.headers {
            write!(message, "{name}: {value}\r\n")?;
        }
        write!(message, "Content-Length: {}\r\n\r\n", self.body.len())?;
        message.extend(self.body);
        stream.write_all(&message)
    }
}

/// Holds replies back until a test releases them.
#[derive(Debug, Clone, Default)]
pub struct Latch(Arc<OnceLock<()>>);

impl Latch {
    /// Lets every held reply go, now and from now on.
    pub fn release(&self) {
        self.0.get_or_init(|| ());
    }
}

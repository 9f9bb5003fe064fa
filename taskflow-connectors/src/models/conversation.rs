//! What is said to a model.

/// Text runs to about four bytes a token, and JSON, figures and other scripts to fewer.
pub const BYTES_PER_TOKEN: u64 = 3;

/// A cautious guess at the tokens in `text`, whatever the model.
pub fn estimate_tokens(text: &str) -> u64 {
    (text.len() as u64).div_ceil(BYTES_PER_TOKEN)
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Message {
    User(String),
    Assistant(String),
}

impl Message {
    pub fn text(&self) -> &str {
        let (Self::User(text) | Self::Assistant(text)) = self;
        text
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Conversation {
    /// The system prompt.
    pub instructions: String,
    /// Oldest first, ending with the user's.
    pub messages: Vec<Message>,
    pub temperature: Option<f64>,
    /// A firm limit on the answer. Without one, the limit grows when an answer is cut off.
    pub max_output_tokens: Option<u64>,
}

impl Conversation {
    pub fn new(instructions: impl Into<String>, question: impl Into<String>) -> Self {
        let messages = vec![Message::User(question.into())];
        Self { instructions: instructions.into(), messages, ..Self::default() }
    }

    pub fn estimated_tokens(&self) -> u64 {
        let texts = self.messages.iter().map(Message::text).chain([self.instructions.as_str()]);
        texts.map(estimate_tokens).sum()
    }
}

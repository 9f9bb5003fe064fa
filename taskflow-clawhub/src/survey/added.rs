//! What the keys that taskflow adds to Lobster's format need.

use serde_json::Value;
use taskflow_connectors::channels::{ChannelsConfig, Destination};
use taskflow_connectors::models::ModelId;
use taskflow_lobster::js;
use taskflow_lobster::shell::ShellCommand;
use taskflow_lobster::workflow::Added;

use super::Surveyor;
use super::files::Site;

impl Surveyor<'_> {
    pub(super) fn added(&mut self, site: &Site<'_>, added: &Added) {
        let body = added.body.render(site.scope).unwrap_or_else(|_| added.body.0.clone());
        self.value(site, added.key, &body, true);
        self.note(site, added.key, js::text_of(&body));
    }

    /// Each string means what the key over it says, at whatever depth.
    fn value(&mut self, site: &Site<'_>, key: &str, value: &Value, required: bool) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.value(site, key, item, required)),
            // An inline schema's keys are its author's own.
            Value::Object(_) if key == "schema" => {}
            Value::Object(fields) => {
                let required = required && fields.get("optional") != Some(&Value::Bool(true));
                for (key, field) in fields {
                    self.value(site, key, field, required);
                }
            }
            Value::String(text) => self.text(site, key, text, required),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn text(&mut self, site: &Site<'_>, key: &str, text: &str, required: bool) {
        let needs = &mut self.survey.needs;
        match key {
            "run" => self.command(site, &ShellCommand::parse(text)),
            "schema" | "template" if !text.contains(['{', '\n']) => {
                self.find(site, text).or_else(|| self.require(site, text));
            }
            _ if text.contains('$') => {}
            "env" => needs.variable(text, required, format_args!("Read by {}", site.place())),
            "secrets" => {
                needs.variable(text, false, "A secret of the workflow");
                self.survey.secrets.insert(text.to_owned());
            }
            "bin" if required && !text.contains('/') => needs.program(text),
            "git" => needs.program("git"),
            "file" => self.survey.findings.refuse(
                site.place(),
                format_args!(
                    "reads a secret from `{text}`, which cannot be shared; write {{env: NAME}} instead"
                ),
            ),
            "model" => {
                if let Some(variable) = text.parse::<ModelId>().ok().and_then(|model| model.key_variable()) {
                    needs.variable(
                        variable,
                        false,
                        format_args!("The key for {text}, unless config.toml has one"),
                    );
                }
            }
            "deliver" | "to" | "notify" | "on_failure" => {
                if let Some(variable) =
                    text.parse::<Destination>().ok().as_ref().and_then(ChannelsConfig::token_variable)
                {
                    needs.variable(
                        variable,
                        false,
                        format_args!("To send to {text}, unless config.toml has a token"),
                    );
                }
            }
            "feed" | "json" | "page" | "files" | "bin" => self.mentions(site, text),
            _ => {}
        }
    }
}

//! Compares a run with a recording, apart from what differs between any two correct runs.

use serde_json::Value;

/// Where an envelope may have keys of its own.
const OPEN_OBJECTS: [&str; 3] = [".stdout", ".stdout.requiresApproval", ".stdout.requiresInput"];

pub(super) fn mask(value: &mut Value, key: &str, masked: &[Value], places: &[(String, String)]) {
    if masked.iter().any(|name| name == key) || value.as_str().is_some_and(|text| is_volatile(key, text)) {
        *value = format!("<{key}>").into();
    }
    match value {
        Value::Object(fields) => fields.iter_mut().for_each(|(key, value)| mask(value, key, masked, places)),
        Value::Array(items) => items.iter_mut().for_each(|item| mask(item, "", masked, places)),
        Value::String(text) => places.iter().for_each(|(mark, place)| *text = text.replace(place, mark)),
        _ => {}
    }
}

/// A value that differs on each run is hidden only if it has the right shape.
fn is_volatile(key: &str, text: &str) -> bool {
    let is_hex =
        |digits| text.len() == digits && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    match key {
        "resumeToken" => !text.is_empty() && !text.contains(char::is_whitespace),
        "approvalId" => is_hex(8),
        "cacheKey" => is_hex(64),
        "createdAt" => {
            text.replace(|letter: char| letter.is_ascii_digit(), "0") == "0000-00-00T00:00:00.000Z"
        }
        _ => false,
    }
}

pub(super) fn differences(wanted: &Value, found: &Value) -> Vec<String> {
    differences_at("", Some(wanted), Some(found))
}

fn differences_at(path: &str, wanted: Option<&Value>, found: Option<&Value>) -> Vec<String> {
    match (wanted, found) {
        (Some(Value::Object(wanted)), Some(Value::Object(found))) => {
            let extra =
                found.keys().filter(|key| !wanted.contains_key(*key) && !OPEN_OBJECTS.contains(&path));
            let compare =
                |key: &String| differences_at(&format!("{path}.{key}"), wanted.get(key), found.get(key));
            wanted.keys().chain(extra).flat_map(compare).collect()
        }
        (Some(Value::Array(wanted)), Some(Value::Array(found))) if wanted.len() == found.len() => {
            let compare = |at: usize| differences_at(&format!("{path}[{at}]"), wanted.get(at), found.get(at));
            (0..wanted.len()).flat_map(compare).collect()
        }
        (Some(Value::Number(wanted)), Some(Value::Number(found))) if wanted.as_f64() == found.as_f64() => {
            vec![]
        }
        _ if wanted == found => vec![],
        _ => {
            let show = |value: Option<&Value>| value.map_or("nothing".into(), Value::to_string);
            vec![format!("{path}: wanted {}, found {}", show(wanted), show(found))]
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::differences;

    #[test]
    fn only_an_envelope_may_have_more_keys() {
        let wanted = json!({"exit": 0, "stdout": {"output": [{"a": 1}]}});
        assert!(
            differences(&wanted, &json!({"exit": 0, "stdout": {"output": [{"a": 1.0}], "flowId": "f"}}))
                .is_empty()
        );
        assert_eq!(
            differences(&wanted, &json!({"stdout": {"output": [{"a": true, "b": 2}]}, "logs": {}})).len(),
            4
        );
    }
}

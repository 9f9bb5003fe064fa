//! Paths such as `data.results[0].url`, by which a workflow names a part of an API's answer.

use serde_json::Value;

/// What is at `path`, unless that is nothing or `null`. The path `.` is the whole value.
pub fn json_at<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    let mut steps = path.split(['.', '[', ']']).filter(|step| !step.is_empty());
    // A key may itself hold a dot, as `@odata.nextLink` does.
    let found = value.get(path).or_else(|| {
        steps
            .try_fold(value, |value, step| value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?)))
    });
    found.filter(|found| !found.is_null())
}

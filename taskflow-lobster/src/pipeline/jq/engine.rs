//! Runs a [`Query`] on jaq.

use jaq_core::data::JustLut;
use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Vars};
use jaq_json::{Val, read};

use super::{Query, VALUE};
use crate::js;

const MORE_FUNCTIONS: &str = include_str!("more.jq");
const MOST_OUTPUT_BYTES: usize = 256 << 20;
const EXCERPT_UNITS: usize = 30;

impl Query {
    /// The array of all that the program gives, or why it failed.
    pub fn answer(&self) -> Result<String, String> {
        let parse = |json: &String| read::parse_single(json.as_bytes()).map_err(|error| error.to_string());
        let mut names: Vec<_> = (0..self.values.len()).map(|number| format!("{VALUE}{number}")).collect();
        let mut values = self.values.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
        names.push("$ENV".into());
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?.into(), value.into_string().ok()?.into()))
        });
        values.push(Val::obj(variables.collect()));

        let more = load::parse(MORE_FUNCTIONS, |parser| parser.defs()).unwrap_or_default();
        let definitions = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()).chain(more);
        let arena = Arena::default();
        let modules = Loader::new(definitions)
            .load(&arena, File { code: self.program.as_str(), path: () })
            .map_err(|errors| first(errors.iter().filter_map(|(_, error)| syntax_error(error))))?;
        let filter = Compiler::default()
            .with_funs(jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs()))
            .with_global_vars(names.iter().map(String::as_str))
            .compile(modules)
            .map_err(|errors| {
                let undefined = errors.iter().flat_map(|(_, undefined)| undefined);
                first(undefined.map(|(name, kind)| format!("there is no such {} as `{name}`", kind.as_str())))
            })?;

        let Val::Arr(inputs) = parse(&self.inputs)? else { return Err("the input is not an array".into()) };
        let context = Ctx::<JustLut<Val>>::new(&filter.lut, Vars::new(values));
        let mut outputs = String::from("[");
        for output in inputs.iter().flat_map(|input| filter.id.run((context.clone(), input.clone()))) {
            let output = match output.map_err(jaq_core::Exn::get_err) {
                Ok(output) => output,
                Err(Ok(error)) => return Err(error.to_string()),
                Err(Err(halt)) => match halt.get_halt() {
                    Ok(0) => break,
                    _ => return Err("the program halted with an error".into()),
                },
            };
            outputs.extend([if outputs.len() > 1 { "," } else { "" }, &json(&output)]);
            if outputs.len() > MOST_OUTPUT_BYTES {
                return Err(format!("the program gives more than {} MB", MOST_OUTPUT_BYTES >> 20));
            }
        }
        Ok(outputs + "]")
    }
}

/// jaq has values that JSON lacks. A number that is not finite becomes null, and any key a string.
fn json(value: &Val) -> String {
    let quoted = |bytes: &[u8]| serde_json::Value::from(String::from_utf8_lossy(bytes)).to_string();
    let key = |key: &Val| if let Val::TStr(_) = key { json(key) } else { quoted(key.to_string().as_bytes()) };
    match value {
        Val::TStr(bytes) | Val::BStr(bytes) => quoted(bytes),
        Val::Arr(elements) => format!("[{}]", elements.iter().map(json).collect::<Vec<_>>().join(",")),
        Val::Obj(fields) => {
            let fields: Vec<_> = fields.iter().map(|(name, value)| key(name) + ":" + &json(value)).collect();
            format!("{{{}}}", fields.join(","))
        }
        scalar => {
            Some(scalar.to_string()).filter(|text| js::JsonText::parse(text).is_ok()).unwrap_or("null".into())
        }
    }
}

fn first(mut problems: impl Iterator<Item = String>) -> String {
    problems.next().unwrap_or_else(|| "the program cannot be read".into())
}

fn syntax_error(error: &load::Error<&str>) -> Option<String> {
    let (expected, found) = match error {
        load::Error::Io(_) => return Some("a program cannot import modules".into()),
        load::Error::Lex(errors) => errors.first().map(|(expected, found)| (expected.as_str(), *found))?,
        load::Error::Parse(errors) => errors.first().map(|(expected, found)| (expected.as_str(), *found))?,
    };
    Some(match js::prefix(found, EXCERPT_UNITS) {
        "" => format!("expected {expected} at the end of the program"),
        found => format!("expected {expected} at `{found}`"),
    })
}

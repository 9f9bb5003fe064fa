//! A table of operations, from which both the router and the OpenAPI document are made.

use std::ops::Deref;
use std::sync::Arc;

use axum::extract::{Query, RawPathParams, Request, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{self, MethodFilter};
use axum::{Json, Router};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use taskflow_runtime::access::{Holder, Scope};

use super::openapi::Operation;
use crate::http::{App, body, require};
use crate::problem::Problem;

/// A request whose token allows it.
pub struct Call {
    app: Arc<App>,
    pub holder: Holder,
    /// The path's one parameter.
    pub subject: String,
    pub headers: HeaderMap,
}

impl Deref for Call {
    type Target = App;

    fn deref(&self) -> &App {
        &self.app
    }
}

/// What an operation answers with.
pub trait Reply: IntoResponse {
    type Body: JsonSchema;
    type Refusal: JsonSchema + Serialize + From<Problem>;
    const LARGEST_REQUEST: usize = body::USUAL_LIMIT;
}

impl<T: JsonSchema + Serialize> Reply for Json<T> {
    type Body = T;
    type Refusal = Refusal;
}

impl<T: JsonSchema + Serialize> Reply for (StatusCode, Json<T>) {
    type Body = T;
    type Refusal = Refusal;
}

#[derive(Serialize, JsonSchema)]
pub struct Refusal {
    ok: bool,
    code: &'static str,
    error: String,
}

impl From<Problem> for Refusal {
    fn from(Problem { code, message, .. }: Problem) -> Self {
        Self { ok: false, code, error: message }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, Json(Refusal::from(self))).into_response()
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

#[derive(Default)]
pub struct Table {
    pub router: Router<Arc<App>>,
    pub operations: Vec<Operation>,
}

impl Table {
    /// Adds `route`, such as `GET /api/flows/{id}`. `In` is a `GET`'s query, or else the JSON body.
    pub fn add<In, Out, Answer>(
        &mut self,
        route: &'static str,
        scope: Scope,
        summary: &'static str,
        handler: fn(Call, In) -> Answer,
    ) where
        In: DeserializeOwned + JsonSchema + Send + 'static,
        Out: Reply + 'static,
        Answer: Future<Output = Result<Out, Problem>> + Send + 'static,
    {
        let operation = Operation::new::<In, Out::Body, Out::Refusal>(route, scope, summary);
        let serve = move |State(app): State<Arc<App>>, path: RawPathParams, request: Request| async move {
            let answer = async {
                let holder = app.token_holder(request.headers())?;
                require(&holder, scope)?;
                let (head, content) = request.into_parts();
                let input = if head.method == Method::POST {
                    parse(&body::read(content, Out::LARGEST_REQUEST).await?)?
                } else {
                    Query::try_from_uri(&head.uri).map_err(Problem::invalid)?.0
                };
                let subject = path.iter().next().unwrap_or_default().1.to_owned();
                handler(Call { app, holder, subject, headers: head.headers }, input).await
            };
            match answer.await {
                Ok(reply) => reply.into_response(),
                Err(problem) => (problem.status, Json(Out::Refusal::from(problem))).into_response(),
            }
        };
        let method = if operation.has_body() { MethodFilter::POST } else { MethodFilter::GET };
        self.router = std::mem::take(&mut self.router).route(operation.path, routing::on(method, serve));
        self.operations.push(operation);
    }
}

/// An empty body is an empty object.
fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Problem> {
    let text = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii();
    let value = serde_json::from_slice(if text.is_empty() { b"{}" } else { text });
    typed(value.map_err(|error| Problem::invalid(format_args!("the body is not JSON: {error}")))?)
}

/// The error names the field that does not fit.
pub fn typed<T: DeserializeOwned>(value: serde_json::Value) -> Result<T, Problem> {
    serde_path_to_error::deserialize(value).map_err(Problem::invalid)
}

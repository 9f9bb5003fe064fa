//! The dashboard: pages made on the server, and forms that work without scripts.

mod briefings;
mod flow;
mod flows;
mod form;
mod gate_link;
mod gates;
mod jobs;
mod overview;
mod page;
mod parts;
mod sessions;
mod sign_in;
mod steps;
mod visitor;
mod work;

use std::sync::Arc;

use axum::Router;
use axum::http::header;
use axum::routing::{MethodRouter, get, post};

use self::page::Trouble;
use crate::http::App;
use crate::problem::Problem;

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/", get(overview::show))
        .route("/jobs/{id}", get(jobs::show))
        .route("/jobs/{id}/{act}", post(jobs::act))
        .route("/approvals", get(gates::list))
        .route("/approvals/{id}", get(gates::show).post(gates::decide))
        .route("/gate/{id}/{key}", get(gate_link::show).post(gate_link::decide))
        .route("/flows", get(flows::list))
        .route("/flows/{id}", get(flow::show))
        .route("/flows/{id}/{act}", post(flow::act))
        .route("/work/{id}", get(work::show))
        .route("/work/{id}/log", get(work::log))
        .route("/work/{id}/delivery/{act}", post(work::remedy))
        .route("/briefings", get(briefings::list))
        .route("/briefing", get(briefings::show))
        .route("/sessions", get(sessions::list))
        .route("/sessions/{id}", get(sessions::show))
        .route("/sign-in", get(sign_in::show).post(sign_in::enter))
        .route("/sign-out", post(sign_in::leave))
        .route("/assets/style.css", asset("text/css", STYLE))
        .route("/assets/script.js", asset("text/javascript", include_str!("../../assets/script.js")))
        .route("/assets/icon.svg", asset("image/svg+xml", include_str!("../../assets/icon.svg")))
        .fallback(async || Trouble::from(Problem::not_found("there is no page at this address")))
}

const STYLE: &str = concat!(include_str!("../../assets/base.css"), include_str!("../../assets/pages.css"));

fn asset(media_type: &'static str, text: &'static str) -> MethodRouter<Arc<App>> {
    get(async move || ([(header::CONTENT_TYPE, media_type), (header::CACHE_CONTROL, "max-age=300")], text))
}

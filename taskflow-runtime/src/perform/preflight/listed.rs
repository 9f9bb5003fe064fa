//! The checks that a workflow lists under `preflight`.

use serde::Deserialize;
use serde_json::Value;
use taskflow_connectors::browser;
use taskflow_connectors::gateway::{Gateway, GatewayError};
use taskflow_connectors::http::{Response, Site};
use taskflow_connectors::models::ModelList;
use taskflow_connectors::sources::Location;
use taskflow_core::Failure;
use taskflow_lobster::expr::ValueTemplate;
use taskflow_lobster::shell::ShellCommand;
use taskflow_preflight::checks::{BrowserCheck, Kind, Need, Preflight, Probe, Request, local};

use super::{KEY, entries, probes};
use crate::perform::{Job, shell};
use crate::supervisor::{Ending, Process};

pub(super) fn probes(job: &Job) -> Result<Vec<Probe<'_>>, Failure> {
    let Some(listed) = job.work.workflow().added(KEY) else { return Ok(Vec::new()) };
    let mut probes = Vec::new();
    for written in entries(&listed.body.0) {
        let filled = ValueTemplate(written.clone()).render(&job.work.scope)?;
        let Preflight(checks) =
            Preflight::deserialize(filled).map_err(|problem| Failure::permanent(problem).within(KEY))?;
        for check in checks.0 {
            let of_check = of_kind(job, check.kind.clone(), written)?;
            probes.extend(of_check.into_iter().map(|probe| probe.tuned_by(&check)));
        }
    }
    Ok(probes)
}

fn of_kind<'a>(job: &'a Job, kind: Kind, written: &Value) -> Result<Vec<Probe<'a>>, Failure> {
    let variable = |name: &String| Probe::known("env", name, local::variable(name, &job.env));
    let program = |name: &String| Probe::known("bin", name, local::program(name, &job.env, &job.cwd));
    let port = |at: &String| Probe::about("tcp", at, at.clone(), |at| async move { local::port(&at).await });
    let name = |request: &Request| Location::Web(request.url.clone());
    Ok(match kind {
        Kind::Env(names) => names.iter().map(variable).collect(),
        Kind::Bin(names) => names.iter().map(program).collect(),
        Kind::Tcp(addresses) => addresses.iter().map(port).collect(),
        Kind::Http(http) => vec![Probe::about("http", name(&http.request), http, move |http| async move {
            http.judge(get(job, &http.request).await?.status.as_u16())
        })],
        Kind::Quota(quota) => {
            vec![Probe::about("quota", name(&quota.request), quota, move |quota| async move {
                let answer = get(job, &quota.request).await?;
                quota.judge(
                    answer.status.as_u16(),
                    |name| answer.header(name).map(str::to_owned),
                    &answer.body,
                )
            })]
        }
        Kind::Browser(BrowserCheck::Managed) => vec![probes::managed_browser(job)],
        Kind::Browser(BrowserCheck::User(address)) => {
            let ask = |address| async move { browser::probe_running(&address).await };
            vec![Probe::about("browser", Location::Web(address.clone()), address, ask)]
        }
        Kind::Tool(names) => names.into_iter().flat_map(|name| tool(job, name)).collect(),
        Kind::Model(names) => models(job, &names.join(",")),
        Kind::FailureDestination => failure_destinations(job),
        Kind::Run(_) => vec![command(job, written)?],
        Kind::Off => Vec::new(),
    })
}

async fn get(job: &Job, Request { url, headers, query }: &Request) -> Result<Response, Failure> {
    let site = Site::new(url, headers, query, &job.env).map_err(Failure::permanent)?;
    Ok(site.get(&site.home(), &[]).await?.1)
}

/// One of these must be usable. With none named, the default model.
fn models<'a>(job: &'a Job, named: &str) -> Vec<Probe<'a>> {
    let list = named.parse::<ModelList>().map_err(Failure::permanent);
    match list.and_then(|list| job.engine.models(&job.env).select(&list)) {
        Ok(chain) => {
            let (at, need) = (probes::surroundings(job), Need::OneOf(format!("model {named}")));
            chain.into_iter().map(|model| probes::model(job, &at, model).need(need.clone())).collect()
        }
        Err(failure) => {
            vec![Probe::known("model", if named.is_empty() { "default" } else { named }, Err(failure))]
        }
    }
}

fn tool(job: &Job, name: String) -> Vec<Probe<'_>> {
    match (Gateway::find(&job.engine.config.gateway, &job.env), name.as_str()) {
        (Err(GatewayError::NotConfigured), "lobster") => {
            vec![Probe::known("tool", name, Ok("built in".into()))]
        }
        (Err(GatewayError::NotConfigured), "browser") => vec![probes::managed_browser(job)],
        (Err(GatewayError::NotConfigured), "llm-task") => models(job, ""),
        (Err(error), _) => vec![Probe::known("tool", name, Err(error.into()))],
        (Ok(gateway), _) => {
            vec![Probe::about("tool", name.clone(), (gateway, name), |(gateway, name)| async move {
                gateway.probe(&name).await?;
                Ok("is enabled on the gateway".to_owned())
            })]
        }
    }
}

fn failure_destinations(job: &Job) -> Vec<Probe<'_>> {
    let probes = probes::failure_destinations(job);
    if !probes.is_empty() {
        return probes;
    }
    let unheard = "a failure would reach nobody; name a destination in `on_failure`, here or in config.toml";
    vec![Probe::known("on_failure", "destination", Err(Failure::permanent(unheard)))]
}

/// The command is taken as it was written, so that args reach it as data.
fn command<'a>(job: &'a Job, written: &Value) -> Result<Probe<'a>, Failure> {
    let text = written["run"].as_str().ok_or_else(|| {
        Failure::permanent("a `run` check cannot come from an arg; write its command in the workflow")
    })?;
    let process = shell::process(job, &ShellCommand::parse(text))?;
    let title = text.trim().lines().next().unwrap_or_default();
    Ok(Probe::about("run", title, Process { log: None, ..process }, move |process| async move {
        let ran = job.engine.supervisor.run_attached(process, &job.stop).await.map_err(Failure::permanent)?;
        match ran.ending {
            Ending::Exited(0) => Ok("succeeds".to_owned()),
            ending => {
                let said =
                    ran.stderr.trim().lines().last().map(|line| format!(": {line}")).unwrap_or_default();
                Err(Failure::permanent(format_args!("it {ending}{said}")))
            }
        }
    })
    .fix("run it by hand to see why"))
}

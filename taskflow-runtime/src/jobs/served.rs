//! Keeping the jobs of served folders in step with their files.

use std::collections::{BTreeSet, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Map;
use taskflow_core::{Tx, digest};
use taskflow_cron::{JobSpec, Payload, ScheduleSpec, Workflow, files, jobs};
use taskflow_delivery::alerts::{Alert, Kind};
use taskflow_lobster::document;
use taskflow_lobster::workflow::Source;

use super::workflow::{self, Version};
use super::{alerts, change, folder};
use crate::{Definition, Engine, Error};

/// A file's inode, size and time of change.
type Stamp = (u64, u64, i64, i64);

/// The served folders, and their files as they were when last read.
pub(crate) struct Served {
    pub folders: Vec<PathBuf>,
    stamps: HashMap<PathBuf, Option<Stamp>>,
}

/// A path that is not as it was at the last look.
#[derive(Clone)]
pub(crate) struct Change {
    path: PathBuf,
    what: What,
}

#[derive(Clone)]
enum What {
    /// A new or edited file, in the served folder `root`.
    Written {
        root: Arc<Path>,
    },
    Gone,
    UnreadableFolder(String),
}

/// A change, with what its file now says.
#[derive(Clone)]
pub struct FileChange {
    path: PathBuf,
    reading: Reading,
}

#[derive(Clone)]
enum Reading {
    Job(Box<JobSpec>, Version),
    /// It is gone, or has no schedule.
    NoJob,
    /// `is_meant_as_job` tells a workflow from the other YAML and JSON that a folder may hold.
    Broken {
        problem: String,
        is_meant_as_job: bool,
    },
}

impl Served {
    /// With no `folders`, those whose jobs are on record.
    pub fn new(tx: &Tx, folders: Vec<PathBuf>) -> Result<Self, Error> {
        let declared = jobs::served(tx)?;
        let on_record = declared.iter().map(|(folder, _)| folder.clone()).collect::<BTreeSet<_>>();
        let folders = if folders.is_empty() { on_record.into_iter().collect() } else { folders };
        let broken = files::broken(tx)?.into_iter().map(|(path, _)| path);
        let known = declared.into_iter().map(|(_, path)| path).chain(broken);
        Ok(Self { folders, stamps: known.map(|path| (path, None)).collect() })
    }

    /// Leaves alone the jobs of any but `folders`, which another machine may serve.
    pub fn confine_to(&mut self, folders: Vec<PathBuf>) {
        self.stamps.retain(|path, _| folders.iter().any(|folder| path.starts_with(folder)));
        self.folders = folders;
    }

    /// Finds what has changed. `before_reading` is given each folder first, so that it can be watched.
    pub fn look(&mut self, before_reading: &mut dyn FnMut(&Path)) -> Vec<Change> {
        let mut earlier = std::mem::take(&mut self.stamps);
        let mut changes = Vec::new();
        for root in &self.folders {
            let (contents, root) =
                (folder::scan_with(root, before_reading), Arc::<Path>::from(root.as_path()));
            for (path, cause) in contents.unreadable {
                // Its files may well be there still, as on a disk that is not mounted yet.
                self.stamps.extend(earlier.extract_if(|file, _| file.starts_with(&path)));
                self.stamps.insert(path.clone(), None);
                let problem = Error::io("read", &path)(cause).to_string();
                changes.push(Change { path, what: What::UnreadableFolder(problem) });
            }
            for path in contents.files {
                let stamp = path
                    .metadata()
                    .ok()
                    .map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()));
                let is_first_sight = self.stamps.insert(path.clone(), stamp).is_none();
                if is_first_sight && earlier.remove(&path).flatten().is_none_or(|known| Some(known) != stamp)
                {
                    changes.push(Change { path, what: What::Written { root: Arc::clone(&root) } });
                }
            }
        }
        changes.extend(earlier.into_keys().map(|path| Change { path, what: What::Gone }));
        changes
    }

    /// Has the next look read these files again, since what this one found could not be stored.
    pub fn distrust(&mut self, changes: Vec<Change>) {
        self.stamps.extend(changes.into_iter().map(|change| (change.path, None)));
    }
}

fn read(engine: &Engine, root: &Path, path: &Path) -> Reading {
    let is_lobster = folder::is_lobster(path);
    let source = match document::read(path) {
        Ok(source) => source,
        Err(error) => return Reading::Broken { problem: error.to_string(), is_meant_as_job: is_lobster },
    };
    declared_job(engine, root, &source).unwrap_or_else(|error| {
        let text = source.text.to_lowercase();
        let is_meant_as_job = is_lobster || text.contains("schedule") && text.contains("steps");
        Reading::Broken { problem: error.to_string(), is_meant_as_job }
    })
}

fn declared_job(engine: &Engine, root: &Path, source: &Source) -> Result<Reading, Error> {
    let definition = Arc::new(Definition::compile(source)?);
    let args = definition.workflow.default_args();
    let Some(schedule) = definition.setting::<ScheduleSpec>("schedule", &args)? else {
        return Ok(Reading::NoJob);
    };
    let schedule = schedule.resolve(engine.clock.now());
    let schedule =
        schedule.map_err(|problem| Error::refused(format_args!("{}: {problem}", source.path.display())))?;
    let cwd = source.path.parent().unwrap_or(root).to_owned();
    let payload = Workflow { path: source.path.clone(), cwd, args: Map::new(), message: None };
    let spec = JobSpec {
        description: definition.workflow.description.clone(),
        folder: Some(root.to_owned()),
        session: definition.setting("session", &args)?,
        ..JobSpec::new(definition.name(), schedule, Payload::Workflow(payload.clone()))
    };
    let launch = workflow::prepare(engine, &spec, &payload, definition)?;
    Ok(Reading::Job(Box::new(spec), Version::of(&launch)))
}

impl FileChange {
    pub(crate) fn of(engine: &Engine, Change { path, what }: &Change) -> Self {
        let reading = match what {
            What::Written { root } => read(engine, root, path),
            What::Gone => Reading::NoJob,
            What::UnreadableFolder(problem) => {
                Reading::Broken { problem: problem.clone(), is_meant_as_job: true }
            }
        };
        Self { path: path.clone(), reading }
    }

    /// It follows from the path, so a file that is put back has its history again.
    pub fn job_id(&self) -> String {
        digest(self.path.as_os_str().as_encoded_bytes()).split_off(32)
    }

    /// The same file, taken as broken.
    pub fn refused(self, problem: String) -> Self {
        Self { reading: Reading::Broken { problem, is_meant_as_job: true }, ..self }
    }

    pub fn store(self, tx: &Tx, engine: &Engine) -> Result<(), Error> {
        store(tx, engine, self.job_id(), &self.path, self.reading)
    }
}

fn store(tx: &Tx, engine: &Engine, id: String, path: &Path, reading: Reading) -> Result<(), Error> {
    match (reading, jobs::get(tx, &id)?) {
        (Reading::Job(spec, version), job) => {
            let job = match job {
                Some(mut job) => jobs::update(tx, &mut job, *spec).map(|()| job)?,
                None => jobs::add_as(tx, id, *spec, true)?,
            };
            files::keep(tx, &job.id, &version)?;
            alerts::file_mended(tx, &job.id)?;
            let JobSpec { name, schedule, .. } = &job.spec;
            tracing::info!("{name}: {}{}", schedule.timing, if job.enabled { "" } else { ", disabled" });
            schedule.timing.warning().inspect(|warning| tracing::warn!("{name}: {warning}"));
            alerts::warn_if_unheard(tx, engine, &job)?;
        }
        (Reading::Broken { problem, .. }, Some(job)) => alerts::file_broke(tx, engine, &job, &problem)?,
        (Reading::Broken { problem, is_meant_as_job: true }, None) => {
            if files::mark_broken(tx, path, &problem)? {
                let watch =
                    engine.watch(alerts::file_subject(&id), path.display().to_string(), Vec::new(), "");
                alerts::send(tx, engine, &watch, Alert::new(Kind::Attention, problem))?;
            }
            return Ok(());
        }
        (Reading::NoJob, Some(job)) => {
            tracing::info!(
                "{}: removed, since {} is not served with a schedule",
                job.spec.name,
                path.display()
            );
            change::remove(tx, job)?;
        }
        (Reading::NoJob | Reading::Broken { .. }, None) => alerts::forget(tx, &id)?,
    }
    Ok(files::mark_sound(tx, path)?)
}

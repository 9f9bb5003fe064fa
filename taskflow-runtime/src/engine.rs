//! What one process has open of a state folder.

use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};

use futures_util::future::BoxFuture;
use taskflow_core::{Clock, Env, Masker, Schema, SecretRef, Store, StoreError, SystemClock, flows};
use taskflow_lobster::workflow::Source;
use tokio::sync::{OnceCell, watch};
use tokio_util::sync::CancellationToken;

use crate::presence::{self, Bells, DAEMON, Presence};
use crate::remote::TemporalConfig;
use crate::supervisor::Supervisor;
use crate::{Config, Definition, Error, Home, journal, remote};

const SCHEMAS: &[Schema] = &[
    flows::SCHEMA,
    journal::SCHEMA,
    taskflow_delivery::SCHEMA,
    taskflow_session::SCHEMA,
    taskflow_cron::SCHEMA,
];

/// Makes what a scratch store holds durable, before a send that relies on it.
pub type Publish = Box<dyn Fn(Store) -> BoxFuture<'static, Result<(), StoreError>> + Send + Sync>;

/// Cheap to clone.
#[derive(Clone)]
pub struct Engine(Arc<Parts>);

pub struct Parts {
    pub home: Home,
    pub config: Config,
    pub store: Store,
    pub env: Env,
    pub clock: Arc<dyn Clock>,
    pub(crate) supervisor: Supervisor,
    pub(crate) bells: Arc<Bells>,
    /// Once cancelled, drivers start no more work and leave their flows for the next process.
    pub(crate) closing: CancellationToken,
    pub(crate) publish: Option<Publish>,
    presence: OnceCell<Presence>,
    /// A flow that has just been started is driven without parsing its file again.
    last_launched: Mutex<Option<Arc<Definition>>>,
}

impl Deref for Engine {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl Engine {
    /// Opens the state folder that the environment names.
    pub fn open() -> Result<Self, Error> {
        Self::open_with(TemporalConfig::heed)
    }

    /// Like [`Engine::open`], with this machine's own records even if flows are kept in Temporal.
    pub fn open_local() -> Result<Self, Error> {
        Self::open_with(|temporal, _| temporal.address = None)
    }

    fn open_with(choose: fn(&mut TemporalConfig, &Env)) -> Result<Self, Error> {
        let env = Env::default();
        let home = Home::locate(&env)?;
        let mut config = Config::load(&home.config())?;
        choose(&mut config.temporal, &env);
        let home = config.temporal.folder().map_or_else(|| home.clone(), |folder| home.apart(folder));
        Self::new(home, config, env, Arc::new(SystemClock))
    }

    pub fn new(home: Home, config: Config, env: Env, clock: Arc<dyn Clock>) -> Result<Self, Error> {
        home.create()?;
        let store = Store::open(&home.database(), SCHEMAS, clock)?;
        let supervisor = Supervisor::new(home.run(), home.programs());
        Ok(Self::of(home, config, env, store, supervisor, None))
    }

    /// This engine with an empty store that lasts only as long as it does.
    pub fn scratch(&self, home: Home, env: Env, publish: Option<Publish>) -> Result<Self, Error> {
        let store = Store::in_memory(SCHEMAS, Arc::clone(&self.clock))?;
        Ok(Self::of(home, self.config.clone(), env, store, self.supervisor.clone(), publish))
    }

    fn of(
        home: Home,
        config: Config,
        env: Env,
        store: Store,
        supervisor: Supervisor,
        publish: Option<Publish>,
    ) -> Self {
        Self(Arc::new(Parts {
            clock: Arc::clone(store.clock()),
            store,
            supervisor,
            home,
            config,
            env,
            bells: Arc::default(),
            closing: CancellationToken::new(),
            publish,
            presence: OnceCell::new(),
            last_launched: Mutex::default(),
        }))
    }

    /// Whether flows are kept in Temporal, so that the store here is only a copy.
    pub fn is_remote(&self) -> bool {
        self.config.temporal.address.is_some()
    }

    /// Refuses `what` where it would change only a copy.
    pub fn require_own_records(&self, what: &str) -> Result<(), Error> {
        if self.is_remote() { Err(remote::meaningless(what)) } else { Ok(()) }
    }

    /// Starts the process that supervises steps now, so that it loads while the caller prepares a run.
    pub fn warm_up(&self) {
        if !self.is_remote() {
            self.supervisor.warm_up();
        }
    }

    /// Call this before the process exits.
    pub fn close(&self) {
        self.closing.cancel();
        if let Some(presence) = self.presence.get() {
            presence.withdraw();
        }
    }

    /// Hides the configuration's secrets, and the `declared` ones, as they are in `env`.
    pub fn masker(&self, declared: &[SecretRef], env: &Env) -> Masker {
        let mut masker = Masker::default();
        for secret in declared.iter().chain(&self.config.secrets()) {
            masker.add(&secret.read(env).unwrap_or_default());
        }
        masker
    }

    pub(crate) async fn presence(&self) -> Result<&Presence, Error> {
        self.presence.get_or_try_init(async || Presence::announce(&self.home, Arc::clone(&self.bells))).await
    }

    /// The name under which other processes can find and wake this one, with [`presence`].
    pub async fn process_name(&self) -> Result<String, Error> {
        Ok(self.presence().await?.name.clone())
    }

    /// On Temporal, the workers stand in for it.
    pub fn daemon_is_up(&self) -> bool {
        self.is_remote() || presence::is_alive(&self.home, DAEMON)
    }

    /// Has the daemon, if one is running, look for new work. Call it after the commit that made some.
    pub fn wake_daemon(&self) {
        presence::wake(&self.home, DAEMON, "");
    }

    /// Changes whenever this process is woken.
    pub fn wakeups(&self) -> watch::Receiver<()> {
        self.bells.general()
    }

    pub(crate) fn keep_compiled(&self, definition: &Arc<Definition>) {
        *self.last_launched.lock().unwrap_or_else(PoisonError::into_inner) = Some(Arc::clone(definition));
    }

    pub(crate) fn compile(&self, source: &Source) -> Result<Arc<Definition>, Error> {
        let kept = self.last_launched.lock().unwrap_or_else(PoisonError::into_inner).clone();
        match kept.filter(|kept| kept.source == *source) {
            Some(kept) => Ok(kept),
            None => Definition::compile(source).map(Arc::new),
        }
    }
}

//! A pool of PostgreSQL connections. Each query is a transaction that knows its caller.

mod address;
mod columns;
mod error;
mod lease;
mod parameters;
mod times;
mod tls;
mod transaction;

use std::{
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use deadpool_postgres::{Manager, ManagerConfig, Pool, PoolError, RecyclingMethod, Runtime};
use tokio::sync::Mutex;
use tokio_postgres::error::SqlState;
use tokio_postgres_rustls::MakeRustlsConnect;

use self::{address::Address, error::Failure, lease::Lease, transaction::Ending};
use super::{Query, Rows, Statement, StatementError};
use crate::{
    config::{Config, Problem, Purpose},
    model::Error,
};

/// How long an idle connection may take to show that it is alive.
const RECYCLE_TIMEOUT: Duration = Duration::from_secs(2);

/// How long one file's failure to connect is the answer for the others.
const OUTAGE_MEMORY: Duration = Duration::from_secs(1);

/// A value that was read from the wire, or why it could not be.
type Decoded<T = serde_json::Value> = Result<T, Box<dyn std::error::Error + Sync + Send>>;

/// Clones share their connections.
#[derive(Clone)]
pub(crate) struct Postgres {
    name: Arc<str>,
    pool: Pool,
    tls: MakeRustlsConnect,
    purpose: Purpose,
    /// When and why loading last could not connect.
    outage: Arc<Mutex<Option<(Instant, String)>>>,
}

impl Postgres {
    /// Reads the URL. The first connection is made when it is needed.
    pub(super) fn open(
        name: &str,
        url: &str,
        config: &Config,
        purpose: Purpose,
    ) -> Result<Self, Problem> {
        let mut address = Address::parse(url, config)?;
        let tls = address.tls.connector()?;
        // Clears what a function may have left in the session, and finds a dead connection
        // before a call does.
        let recycling = ManagerConfig { recycling_method: RecyclingMethod::Clean };
        let timeout = address.limit_connecting();
        let pool = Pool::builder(Manager::from_config(address.server, tls.clone(), recycling))
            .max_size(address.connections)
            .runtime(Runtime::Tokio1)
            .create_timeout(Some(timeout))
            .recycle_timeout(Some(RECYCLE_TIMEOUT))
            .build()
            .map_err(|error| Problem::new(error.to_string()))?;
        Ok(Self { name: name.into(), pool, tls, purpose, outage: Arc::default() })
    }

    pub(super) async fn check(
        &self,
        statement: &Statement,
        writes: bool,
    ) -> Result<(), StatementError> {
        transaction::admit(statement, writes)?;
        let check = async {
            let mut lease = self.lease_at_load().await?;
            let result = transaction::check(lease.client(), statement).await;
            lease.release();
            result
        };
        check.await.map_err(|failure| failure.for_operator(&self.name, Some(statement)))
    }

    pub(super) async fn run(&self, query: Query) -> Result<Rows, Error> {
        transaction::admit(&query.statement, query.writes)?;
        let mut result = self.attempt(&query).await;
        // This is how PostgreSQL says that a table changed under a prepared statement.
        if result.as_ref().is_err_and(|failure| failure.is(&SqlState::FEATURE_NOT_SUPPORTED)) {
            self.pool.manager().statement_caches.clear();
            result = self.attempt(&query).await;
        }
        result.map_err(|failure| failure.for_caller(&self.name, &query.statement))
    }

    pub(super) async fn migrate(&self, script: &str) -> Result<(), Error> {
        let migrate = async {
            let mut lease = self.lease_at_load().await?;
            let result = transaction::migrate(lease.client(), script).await;
            lease.release();
            result
        };
        migrate.await.map_err(|failure| failure.for_operator(&self.name, None).into())
    }

    async fn attempt(&self, query: &Query) -> Result<Rows, Failure> {
        let mut lease = self.lease().await?;
        let commit = query.writes && self.purpose == Purpose::Serve;
        let (rows, ending) = match transaction::run(lease.client(), query, commit).await {
            Ok((rows, ending)) => (Ok(rows), ending),
            Err(failure @ Failure::Database(_)) => (Err(failure), Ending::Finished),
            Err(failure) => (Err(failure), Ending::Abandoned),
        };
        if ending == Ending::Finished {
            lease.release();
        }
        rows
    }

    /// Waits for a free connection for as long as the call's deadline allows.
    async fn lease(&self) -> Result<Lease, Failure> {
        let client = self.pool.get().await.map_err(|error| match error {
            PoolError::Timeout(_) => "it did not answer within connect_timeout".to_owned(),
            error => error::root_cause(&error),
        });
        Ok(Lease::new(client.map_err(Failure::Unreachable)?, self.tls.clone()))
    }

    /// Files connect one at a time and share a failure, so that a silent server is waited for once
    /// and not for each tool.
    async fn lease_at_load(&self) -> Result<Lease, Failure> {
        let mut outage = self.outage.lock().await;
        if let Some((_, cause)) = outage.as_ref().filter(|(when, _)| when.elapsed() < OUTAGE_MEMORY)
        {
            return Err(Failure::Unreachable(cause.clone()));
        }
        let lease = self.lease().await;
        if let Err(Failure::Unreachable(cause)) = &lease {
            *outage = Some((Instant::now(), cause.clone()));
        }
        lease
    }
}

impl fmt::Debug for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Postgres").field(&self.name).finish()
    }
}

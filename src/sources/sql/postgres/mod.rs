//! A pool of PostgreSQL connections. Each query is a transaction that knows its caller.

mod address;
mod columns;
mod connector;
mod error;
mod lease;
mod parameters;
mod session;
mod sieve;
mod times;
mod tls;
mod transaction;
mod verbs;

use std::{
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use deadpool_postgres::{Manager, ManagerConfig, Pool, PoolError, RecyclingMethod, Runtime};
use sqlparser::dialect::PostgreSqlDialect;
use tokio::sync::Mutex;

use self::{
    address::Address,
    connector::Connector,
    error::Failure,
    lease::Lease,
    session::{Ending, Identity},
    transaction::PostgresTransaction,
};
use super::{
    Opening,
    database::{Database, Query, Transaction},
    dialect::Dialect,
    rows::Rows,
    statement::{Statement, StatementError},
};
use crate::{
    config::{Problem, Purpose},
    model::{Caller, Error},
    shares::{Queue, Share},
};

pub(super) fn open(opening: Opening<'_>) -> Result<Arc<dyn Database>, Problem> {
    Ok(Arc::new(Postgres::open(&opening)?))
}

/// How long an idle connection may take to show that it is alive.
const RECYCLE_TIMEOUT: Duration = Duration::from_secs(2);

/// How long one file's failure to connect is the answer for the others.
const OUTAGE_MEMORY: Duration = Duration::from_secs(1);

struct Postgres {
    name: String,
    pool: Pool,
    /// A slot for each connection, so that nobody waits in the pool's own queue.
    queue: Queue,
    connector: Connector,
    purpose: Purpose,
    /// When and why loading last could not connect.
    outage: Mutex<Option<(Instant, String)>>,
}

impl Postgres {
    /// Reads the URL. The first connection is made when it is needed.
    fn open(opening: &Opening<'_>) -> Result<Self, Problem> {
        let mut address = Address::parse(opening.address, opening.config)?;
        let connector = Connector::new(address.tls.connector()?, &mut address.server);
        // Clears what a function may have left in the session, and finds a dead connection
        // before a call does.
        let recycling = ManagerConfig { recycling_method: RecyclingMethod::Clean };
        let timeout = address.limit_connecting();
        let pool =
            Pool::builder(Manager::from_config(address.server, connector.clone(), recycling))
                .max_size(address.connections)
                .runtime(Runtime::Tokio1)
                .create_timeout(Some(timeout))
                .recycle_timeout(Some(RECYCLE_TIMEOUT))
                .build()
                .map_err(|error| Problem::new(error.to_string()))?;
        Ok(Self {
            name: opening.name.to_owned(),
            pool,
            queue: Queue::new(address.connections),
            connector,
            purpose: opening.purpose,
            outage: Mutex::default(),
        })
    }

    async fn try_read(&self, query: &Query, identity: &Identity) -> Result<Rows, Failure> {
        let mut lease = self.lease().await?;
        lease.expect_rows(session::longest_row(query));
        let (rows, ending) = match session::read(lease.client(), query, identity).await {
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
        let slot = self.queue.enter(&Share::current()).await;
        let client = self.pool.get().await.map_err(|error| match error {
            PoolError::Timeout(_) => "it did not answer within connect_timeout".to_owned(),
            error => error::root_cause(&error),
        });
        Ok(Lease::new(client.map_err(Failure::Unreachable)?, slot, self.connector.clone()))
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

#[async_trait]
impl Database for Postgres {
    fn dialect(&self) -> Dialect {
        Dialect {
            name: "postgres",
            lexer: &PostgreSqlDialect {},
            placeholder: |position| format!("${position}"),
            // `?` is an operator of jsonb.
            is_placeholder: |text| text.starts_with('$'),
        }
    }

    /// A policy or a view can read any of them from `doorkeep.claims`.
    fn claims_read_by(&self, _: &Statement) -> Option<Vec<String>> {
        None
    }

    async fn check(&self, statement: &Arc<Statement>, writes: bool) -> Result<(), StatementError> {
        verbs::admit(statement, writes)?;
        let check = async {
            let mut lease = self.lease_at_load().await?;
            let result = session::check(lease.client(), statement).await;
            lease.release();
            result
        };
        check.await.map_err(|failure| failure.for_operator(&self.name, Some(statement)))
    }

    async fn migrate(&self, script: &'static str) -> Result<(), Error> {
        let migrate = async {
            let mut lease = self.lease_at_load().await?;
            let result = session::migrate(lease.client(), script).await;
            lease.release();
            result
        };
        migrate.await.map_err(|failure| failure.for_operator(&self.name, None).into())
    }

    async fn read(&self, query: Query, caller: Option<&Caller>) -> Result<Rows, Error> {
        verbs::admit(&query.statement, false)?;
        let identity = Identity::of(caller);
        let mut result = self.try_read(&query, &identity).await;
        if result.as_ref().is_err_and(Failure::is_stale_statement) {
            self.pool.manager().statement_caches.clear();
            result = self.try_read(&query, &identity).await;
        }
        result.map_err(|failure| failure.for_caller(&self.name, Some(&query.statement)))
    }

    async fn begin(&self, caller: Option<&Caller>) -> Result<Box<dyn Transaction>, Error> {
        let begin = async {
            let (lease, serves) = (self.lease().await?, self.purpose == Purpose::Serve);
            PostgresTransaction::begin(&self.name, lease, Identity::of(caller), serves).await
        };
        Ok(Box::new(begin.await.map_err(|failure| failure.for_caller(&self.name, None))?))
    }
}

impl fmt::Debug for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Postgres").field(&self.name).finish()
    }
}

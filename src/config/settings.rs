//! `doorkeep.yaml`. The doc comments here are what an editor shows for each key.

use std::{
    net::{Ipv4Addr, SocketAddr},
    num::{NonZeroU32, NonZeroUsize},
    path::PathBuf,
};

use indexmap::IndexMap;
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::Deserialize;

use super::{
    files::FileSettings,
    gis::GisSettings,
    scripts::ScriptSettings,
    shorthand::{OneOrMany, TextOr},
    values::{Listen, Network, Origin, Period, WebUrl},
};
use crate::model::{Caps, Policy};

const fn count(count: usize) -> NonZeroUsize {
    NonZeroUsize::new(count).expect("a default is not zero")
}

/// The settings of a doorkeep folder. Every key is optional.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub(crate) server: ServerSettings,
    pub(crate) http: HttpSettings,
    pub(crate) auth: AuthSettings,
    pub(crate) limits: Limits,
    pub(crate) cache: CacheSettings,
    pub(crate) cluster: ClusterSettings,
    pub(crate) audit: Option<AuditSettings>,
    pub(crate) resources: ResourceSettings,
    /// The databases and HTTP APIs that tools use, by name.
    pub(crate) sources: IndexMap<String, SourceSettings>,
    pub(crate) masks: MaskSettings,
    pub(crate) scripts: ScriptSettings,
    pub(crate) tasks: Option<TaskSettings>,
    pub(crate) profile: Option<ProfileSettings>,
    pub(crate) gis: Option<GisSettings>,
}

impl Settings {
    /// The address for HTTP. `flag` is what the command line asked for, which wins.
    pub(crate) fn listen(&self, flag: Option<Listen>) -> SocketAddr {
        let host = if self.server.production { Ipv4Addr::UNSPECIFIED } else { Ipv4Addr::LOCALHOST };
        let choices = [self.http.listen, self.http.port.map(Listen::Port), flag];
        let choose = |so_far: SocketAddr, choice| match choice {
            Listen::Address(address) => address,
            Listen::Port(port) => SocketAddr::new(so_far.ip(), port),
        };
        choices.into_iter().flatten().fold((host, 5000).into(), choose)
    }

    pub(crate) fn allow_stateless(&self) -> bool {
        self.http.allow_stateless.unwrap_or(!self.server.production)
    }
}

/// What the server calls itself, and how it runs.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ServerSettings {
    /// The name that clients show.
    pub(crate) name: String,
    /// The version that clients show.
    pub(crate) version: String,
    /// Advice for the model on how to use this server.
    pub(crate) instructions: Option<String>,
    /// What `doorkeep serve` listens on when no flag says.
    pub(crate) transport: Transport,
    /// Listens on every address, logs JSON, and refuses settings that are only safe on a laptop.
    pub(crate) production: bool,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            name: "doorkeep".to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            instructions: None,
            transport: Transport::Stdio,
            production: false,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Transport {
    Stdio,
    Http,
}

/// The HTTP server.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct HttpSettings {
    /// Address and port: 127.0.0.1:5000, or 0.0.0.0:5000 in production.
    listen: Option<Listen>,
    /// Replaces the port of `listen`.
    port: Option<u16>,
    /// The URL that clients use, when a proxy stands in front.
    pub(crate) public_url: Option<WebUrl>,
    /// The web pages that may call the server.
    pub(crate) cors_origins: Vec<Origin>,
    /// The proxies whose X-Forwarded-For is believed.
    pub(crate) trusted_proxies: Vec<Network>,
    /// Lets a legacy client list and call tools without a session. True, except in production.
    allow_stateless: Option<bool>,
    pub(crate) sessions: SessionSettings,
    pub(crate) connections: ConnectionSettings,
}

/// The sessions of legacy clients.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SessionSettings {
    /// How many are kept. At the cap, an idle one of the caller who holds most makes room.
    pub(crate) max: NonZeroUsize,
    /// How long an unused one lasts.
    pub(crate) idle: Period,
    /// How often expired ones are cleared away.
    pub(crate) reap_every: Period,
}

impl Default for SessionSettings {
    fn default() -> Self {
        Self {
            max: count(100),
            idle: Period::seconds(30 * 60),
            reap_every: Period::seconds(5 * 60),
        }
    }
}

/// TCP connections.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ConnectionSettings {
    /// How many are open at once. At the cap, an idle one of the address that holds most makes room.
    pub(crate) max: NonZeroUsize,
    /// How long a client may be silent, or take to send a request or to take a reply.
    pub(crate) timeout: Period,
    /// How long calls in flight may take to finish once the server is told to stop.
    pub(crate) drain: Period,
}

impl Default for ConnectionSettings {
    fn default() -> Self {
        Self { max: count(900), timeout: Period::seconds(30), drain: Period::seconds(25) }
    }
}

/// How callers are identified.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct AuthSettings {
    /// Whether HTTP refuses a caller who has no credentials.
    pub(crate) required: bool,
    /// Confirms that a production server with `required: false` is meant to be open to all.
    pub(crate) public: bool,
    #[serde(rename = "static")]
    pub(crate) static_user: Option<StaticSettings>,
    pub(crate) bearer: Option<BearerSettings>,
    pub(crate) jwt: Option<JwtSettings>,
}

impl Default for AuthSettings {
    fn default() -> Self {
        Self { required: true, public: false, static_user: None, bearer: None, jwt: None }
    }
}

/// Takes every caller to be one user. For development only.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct StaticSettings {
    /// The user's id.
    pub(crate) user: String,
    /// The scopes that the user holds.
    pub(crate) scopes: Vec<String>,
}

/// One token that all callers share, on HTTP.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct BearerSettings {
    /// The token. Write it as a variable.
    #[schemars(with = "String")]
    pub(crate) token: SecretString,
    /// The scopes that its holders have.
    pub(crate) scopes: Vec<String>,
}

/// JWTs from an identity provider.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct JwtSettings {
    /// Where the provider publishes its keys.
    pub(crate) jwks_url: Option<WebUrl>,
    /// The audience that a token must name, or a list of which any will do.
    pub(crate) audience: Vec<String>,
    /// The issuer that a token must name, or a list. OAuth sign-in needs it.
    pub(crate) issuer: Vec<String>,
    /// The claim that holds the user's id.
    pub(crate) user_claim: String,
    /// The claim that holds the audience.
    pub(crate) audience_claim: String,
    /// The claim that holds the scopes, in place of `scope` and `scp`.
    pub(crate) scope_claim: Option<String>,
    /// The scopes that a client should ask for when it signs in.
    pub(crate) advertised_scopes: Vec<String>,
}

impl Default for JwtSettings {
    fn default() -> Self {
        Self {
            jwks_url: None,
            audience: Vec::new(),
            issuer: Vec::new(),
            user_claim: "sub".to_owned(),
            audience_claim: "aud".to_owned(),
            scope_claim: None,
            advertised_scopes: Vec::new(),
        }
    }
}

/// What any one caller or call may take.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    pub(crate) rate: RateSettings,
    /// How long a call may run.
    pub(crate) timeout: Period,
    /// How long a person may take to answer a question or approve a call.
    pub(crate) answer_timeout: Period,
    /// How many rows a query gives.
    pub(crate) rows: NonZeroUsize,
    /// How large a tool's result may be.
    pub(crate) result_bytes: NonZeroUsize,
    /// How much memory all requests may hold together: bodies, rows, results and unsent replies.
    pub(crate) memory_bytes: NonZeroUsize,
    /// How much of that one caller's requests may hold.
    pub(crate) caller_memory_bytes: NonZeroUsize,
    /// How many JSON values a request may have.
    pub(crate) json_values: NonZeroUsize,
    /// How many streams of notices one caller may have open.
    pub(crate) streams: NonZeroUsize,
}

impl Limits {
    pub(crate) fn caps(&self, policy: &Policy) -> Caps {
        Caps {
            rows: policy.rows.unwrap_or(self.rows.get()),
            result_bytes: self.result_bytes.get(),
            timeout: policy.timeout.unwrap_or(self.timeout.0),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            rate: RateSettings::default(),
            timeout: Period::seconds(30),
            answer_timeout: Period::seconds(5 * 60),
            rows: count(500),
            result_bytes: count(256 * 1024),
            memory_bytes: count(512 << 20),
            caller_memory_bytes: count(128 << 20),
            json_values: count(500_000),
            streams: count(256),
        }
    }
}

/// HTTP requests for each caller.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RateSettings {
    /// How many in each window.
    pub(crate) requests: NonZeroUsize,
    /// The length of a window.
    pub(crate) window: Period,
    /// A caller who has signed in gets this many times as many.
    pub(crate) authenticated_multiplier: f64,
}

impl Default for RateSettings {
    fn default() -> Self {
        Self { requests: count(60), window: Period::seconds(60), authenticated_multiplier: 2.0 }
    }
}

/// The results of tools that set `cache`, and the replies of map services.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CacheSettings {
    /// How long `cache: true` keeps a result.
    pub(crate) ttl: Period,
    /// How many results are kept.
    pub(crate) entries: u32,
    /// How many bytes they take together.
    pub(crate) bytes: NonZeroU32,
}

impl Default for CacheSettings {
    fn default() -> Self {
        Self {
            ttl: Period::seconds(300),
            entries: 500,
            bytes: const { NonZeroU32::new(64 << 20).expect("a default is not zero") },
        }
    }
}

/// Several copies of the server, acting as one.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ClusterSettings {
    /// The URL of the Redis that they share.
    #[schemars(with = "Option<String>")]
    pub(crate) redis: Option<SecretString>,
}

/// A JSON line for each call.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct AuditSettings {
    /// The file that lines are added to.
    pub(crate) file: PathBuf,
    /// Whether a line holds the call's arguments.
    pub(crate) arguments: bool,
}

impl Default for AuditSettings {
    fn default() -> Self {
        Self { file: "audit.jsonl".into(), arguments: false }
    }
}

/// The files under `resources/`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ResourceSettings {
    /// A file's URI is this and its path without the extension.
    pub(crate) base_uri: String,
    /// The scopes that a caller needs to see and read them.
    pub(crate) scopes: Vec<String>,
}

impl Default for ResourceSettings {
    fn default() -> Self {
        Self { base_uri: "resource://".to_owned(), scopes: Vec::new() }
    }
}

/// A database or an HTTP API. Give one of `sqlite`, `postgres`, `mysql`, `files` and `http`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SourceSettings {
    /// A SQLite file, or ":memory:" for a database that lasts until the server stops.
    pub(crate) sqlite: Option<PathBuf>,
    /// A file of SQL that runs when the SQLite database is created.
    pub(crate) init: Option<PathBuf>,
    /// Nothing is written to the SQLite file, or beside it.
    pub(crate) read_only: bool,
    /// CSV, TSV, xlsx and Parquet files, as tables: a path, a pattern such as exports/*, or a list.
    pub(crate) files: Option<OneOrMany<TextOr<FileSettings>>>,
    /// A MySQL or MariaDB URL. Write it as a variable.
    #[schemars(with = "Option<String>")]
    pub(crate) mysql: Option<SecretString>,
    /// A PostgreSQL URL. Write it as a variable.
    #[schemars(with = "Option<String>")]
    pub(crate) postgres: Option<SecretString>,
    /// The base URL of an HTTP API. Every path is under it, and no redirect leaves its origin.
    pub(crate) http: Option<WebUrl>,
    /// Headers for every request to the API.
    #[schemars(with = "IndexMap<String, String>")]
    pub(crate) headers: IndexMap<String, SecretString>,
    /// How many requests the API is sent at once: 256 unless given.
    pub(crate) concurrency: Option<NonZeroUsize>,
}

/// For the masks of tools that explore a database.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct MaskSettings {
    /// The secret of the `hash` mask, in place of one that is made in the data folder. Write it as
    /// a variable.
    #[schemars(with = "Option<String>")]
    pub(crate) key: Option<SecretString>,
}

/// Turns on `create_task`, `list_tasks` and `complete_task`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TaskSettings {
    /// The database to keep tasks in, in place of a file in the data folder.
    pub(crate) source: Option<String>,
    /// The scopes that a caller needs to use them.
    pub(crate) scopes: Vec<String>,
}

/// Turns on `getCurrentUserProfile`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ProfileSettings {
    /// A file of users. Without it, a profile comes from the token's claims.
    pub(crate) users: Option<PathBuf>,
}

//! Callers take turns at every pool.

use std::sync::Arc;

use axum::{Json, Router, extract::State, http::Uri};
use serde_json::{Value, json};
use tokio::{sync::watch, task::JoinSet};

use crate::{
    harness::{Folder, PATIENCE, Served, Web, failure},
    issuer::Issuer,
};

/// An API, and an ArcGIS table, that holds each request with "slow" in it until it is let go.
struct Upstream {
    url: String,
    /// How many such requests have come.
    slow: watch::Sender<usize>,
    let_go: watch::Sender<bool>,
}

impl Upstream {
    async fn start() -> Arc<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let upstream = Arc::new(Self { url, slow: Default::default(), let_go: Default::default() });
        let router = Router::new().fallback(Self::answer).with_state(Arc::clone(&upstream));
        tokio::spawn(axum::serve(listener, router).into_future());
        upstream
    }

    async fn answer(State(upstream): State<Arc<Self>>, uri: Uri) -> Json<Value> {
        if uri.to_string().to_lowercase().contains("slow") {
            upstream.slow.send_modify(|count| *count += 1);
            upstream.let_go.subscribe().wait_for(|gone| *gone).await.unwrap();
        }
        Json(match uri.path() {
            "/dense" => json!(vec![[0]; 40_000]),
            path if path.ends_with("/query") => json!({"features": [{"attributes": {"ID": 1}}]}),
            _ => json!({"type": "Table", "fields": [
                {"name": "ID", "type": "esriFieldTypeOID"},
                {"name": "N", "type": "esriFieldTypeString"},
            ]}),
        })
    }

    async fn holds(&self, count: usize) {
        let mut slow = self.slow.subscribe();
        let reached = tokio::time::timeout(PATIENCE, slow.wait_for(|slow| *slow >= count)).await;
        assert_eq!(*reached.unwrap().unwrap(), count);
    }
}

/// A server, its upstream, and two callers.
struct Scene {
    upstream: Arc<Upstream>,
    alice: Web,
    bob: Web,
    folder: Folder,
    _server: (Served, Issuer),
}

impl Scene {
    /// In `settings`, `${API}` is the upstream's URL.
    async fn new(settings: &str, files: &[(&str, &str)]) -> Self {
        let (upstream, issuer, folder) =
            (Upstream::start().await, Issuer::start().await, Folder::new(files));
        folder.write("doorkeep.yaml", settings);
        folder.write(".env", format!("API={}", upstream.url));
        let server = folder.http(&issuer.env()).await;
        let [alice, bob] = ["alice", "bob"].map(|user| server.bearing(&issuer.token(user, "")));
        Self { upstream, alice, bob, folder, _server: (server, issuer) }
    }

    /// Alice makes twelve slow calls, of which `share` begin. Bob's call ends before any of hers.
    async fn bob_passes(&self, tool: &'static str, arguments: fn(&str) -> Value, share: usize) {
        let hers = calls(&self.alice, tool, (0..12).map(|n| arguments(&format!("slow{n}"))));
        self.upstream.holds(share).await;
        succeeded(&self.bob.call(tool, arguments("quick")).await);
        self.upstream.holds(share).await;
        self.upstream.let_go.send_replace(true);
        hers.join_all().await.iter().for_each(succeeded);
    }
}

fn calls(web: &Web, tool: &'static str, arguments: impl Iterator<Item = Value>) -> JoinSet<Value> {
    let call = |arguments| {
        let web = web.clone();
        async move { web.call(tool, arguments).await }
    };
    arguments.map(call).collect()
}

fn succeeded(result: &Value) {
    assert_ne!(result["isError"], true, "{result}");
}

fn script(settings: &str, body: &str) -> String {
    format!(
        "export default {{ description: 'A test.', inputSchema: {{ type: 'object' }}, {settings}, \
         async handler(p, ctx) {{ {body} }} }}"
    )
}

const GET: &str = "description: A test.\nsource: api\ninput: {q: string}\nhttp: {path: '/{q}'}";
const API_AND_DB: &str = "sources: {api: {http: '${API}'}, db: {sqlite: db.db, init: db.sql}}";

fn q(text: &str) -> Value {
    json!({"q": text})
}

#[tokio::test]
async fn an_http_source_keeps_its_last_slot_for_a_newcomer() {
    let settings = "sources: {api: {http: '${API}', concurrency: 4}}";
    Scene::new(settings, &[("tools/get.tool.yaml", GET)]).await.bob_passes("get", q, 3).await;
}

#[tokio::test]
async fn a_tool_keeps_its_last_slot_for_a_newcomer() {
    let tool = format!("{GET}\nconcurrency: 4");
    let files = [("tools/get.tool.yaml", &*tool)];
    Scene::new("sources: {api: {http: '${API}'}}", &files).await.bob_passes("get", q, 3).await;
}

#[tokio::test]
async fn arcgis_keeps_its_last_slot_for_a_newcomer() {
    let settings =
        "gis: {arcgis: '${API}/FeatureServer', layers: {a: {id: 0, profiles: {default: [N]}}}}";
    let arguments = |text: &str| json!({"layer": "a", "where": format!("N = '{text}'")});
    Scene::new(settings, &[]).await.bob_passes("query_features", arguments, 7).await;
}

#[tokio::test]
async fn a_shared_script_counts_against_whoever_called_it() {
    let tool = script("sources: ['api'], shared: true, cache: '1h'", "await ctx.fetch('api', p.q)");
    let settings = "sources: {api: {http: '${API}'}}\nscripts: {workers: 4}";
    Scene::new(settings, &[("tools/get.tool.js", &tool)]).await.bob_passes("get", q, 2).await;
}

#[tokio::test]
async fn endless_queries_leave_sqlite_readers_for_others() {
    let endless = "with recursive r(n) as (select 1 union all select n + 1 from r) \
                   select count(*) from r";
    let body = format!(
        "const queries = Array.from({{ length: 15 }}, () => ctx.sql('db', '{endless}'));
         await Promise.all([...queries, ctx.fetch('api', 'slow')]);"
    );
    let files = [
        ("db.sql", ""),
        ("tools/fan.tool.js", &script("sources: ['api', 'db']", &body)),
        ("tools/one.tool.yaml", "description: A test.\nsource: db\nsql: select 1 as n"),
    ];
    let scene = Scene::new(API_AND_DB, &files).await;
    // These are more queries than there are readers.
    let mut hers = calls(&scene.alice, "fan", (0..9).map(|_| json!({})));
    scene.upstream.holds(9).await;
    succeeded(&scene.bob.call("one", json!({})).await);
    assert!(hers.try_join_next().is_none());
}

#[tokio::test]
async fn a_newcomer_waits_for_one_write_of_another_caller() {
    let body = "const add = () => ctx.sql('db', 'insert into writers values (:caller.id)');
                await Promise.all([...Array.from({ length: p.n }, add), ctx.fetch('api', 'slow')]);";
    let tool = script("sources: ['api', 'db'], writes: true", body);
    let files = [("db.sql", "create table writers (name)"), ("tools/add.tool.js", &tool)];
    let scene = Scene::new(API_AND_DB, &files).await;
    let database = rusqlite::Connection::open(scene.folder.path().join("db.db")).unwrap();
    database.execute_batch("begin immediate").unwrap();

    let hers = calls(&scene.alice, "add", [json!({"n": 4})].into_iter());
    scene.upstream.holds(1).await;
    let his = calls(&scene.bob, "add", [json!({"n": 1})].into_iter());
    scene.upstream.holds(2).await;
    database.execute_batch("rollback").unwrap();
    scene.upstream.let_go.send_replace(true);
    [hers.join_all().await, his.join_all().await].iter().flatten().for_each(succeeded);

    let order = "select group_concat(name, ' ' order by rowid) from writers";
    let order: String = database.query_row(order, [], |row| row.get(0)).unwrap();
    assert_eq!(order, "alice bob alice alice alice");
}

#[tokio::test]
async fn json_that_parses_to_more_than_a_share_is_refused_unparsed() {
    let settings = "sources: {api: {http: '${API}'}}\nlimits: {caller_memory_bytes: 4000000}";
    let dense = script("name: 'dense'", "return Array.from({ length: p.n }, () => [0])");
    let files = [("tools/get.tool.yaml", GET), ("tools/dense.tool.js", &dense)];
    let Scene { alice, _server, folder: _folder, .. } = Scene::new(settings, &files).await;
    for (tool, large, small) in
        [("get", q("dense"), q("quick")), ("dense", json!({"n": 40_000}), json!({"n": 4}))]
    {
        let refusal = alice.call(tool, large).await;
        assert!(failure(&refusal).contains("limits.caller_memory_bytes"), "{refusal}");
        succeeded(&alice.call(tool, small).await);
    }
}

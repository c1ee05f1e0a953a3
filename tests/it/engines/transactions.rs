//! Several statements as one, in a tool file and in a script.

use serde_json::json;

use super::Engine;
use crate::harness::{Folder, failure, legacy, modern};

const PAYMENTS: &str = "
    create table payment (id integer primary key, refunded integer);
    create table credit (payment integer primary key);
    insert into payment values (1, 0), (2, 0); insert into credit values (2);";

async fn refunded<E: Engine>(database: &E) -> usize {
    database.sql("select id from payment where refunded = 1").await.len()
}

pub(crate) async fn a_list_of_statements_is_whole_or_not_at_all<E: Engine>() {
    let database = E::with(PAYMENTS).await;
    let refund = "writes: true\ninput: {id: integer}\nsql:
  - {run: 'update payment set refunded = 1 where id = :id and refunded = 0', expect: {changed: 1}, error: No such open payment.}
  - insert into credit (payment) values (:id)";
    let find = "input: {id: integer}\nsql:\n- {run: 'select 1 as one from payment where id = :id', expect: {rows: 1}}\n- select count(*) as n from credit";
    let folder = database.folder(&[("refund", refund), ("find", find)]);
    let mut server = folder.stdio(&[]);

    failure(&server.call("refund", json!({"id": 2})).await);
    assert_eq!(refunded(&database).await, 0);
    let done = server.call("refund", json!({"id": 1})).await;
    assert_eq!(done["structuredContent"], json!({"rows": [], "truncated": false, "changed": 1}));
    assert_eq!(failure(&server.call("refund", json!({"id": 1})).await), "No such open payment.");
    assert_eq!(refunded(&database).await, 1);

    assert_eq!(
        server.call("find", json!({"id": 1})).await["structuredContent"],
        json!({"rows": [{"n": 2}], "truncated": false})
    );
    assert!(
        failure(&server.call("find", json!({"id": 9})).await).contains("Statement 1 gave 0 rows")
    );

    let tried = "writes: true
sql: [delete from credit, update payment set refunded = 1]
tests: [{expect: {changed: 2}}]";
    let folder = database.folder(&[("tried", tried)]);
    assert_eq!(folder.run(&["test"], &[]).await.code, 0);
    assert_eq!(refunded(&database).await, 1, "a test keeps no change");

    let run = database
        .folder(&[("wrong", "sql:\n- select 1\n- select nmae from payment\n- delete from credit")])
        .run(&["check"], &[])
        .await;
    assert!(
        run.stderr.contains("wrong.tool.yaml:5") && run.stderr.contains("read-only"),
        "{run:?}"
    );
}

const SCRIPT: &str = r#"
    export default {
      description: "A test.", sources: ["db"], writes: true, timeout: "TIMEOUT",
      inputSchema: { type: "object", properties: { then: { type: "string" } } },
      handler: ({ then }, ctx) => ctx.transaction("db", async (tx) => {
        const { changed } = await tx.sql("update payment set refunded = 1 where id = :id", { id: 1 });
        const { rows } = await tx.sql("select id from payment where refunded = 1");
        ctx.progress(1);
        if (then === "throw") throw new ToolError("Changed my mind.");
        if (then === "swallow") await tx.sql("insert into credit values (2)").catch(() => {});
        if (then === "outside") await ctx.sql("db", "delete from credit");
        if (then === "nest") await ctx.transaction("db", () => {});
        if (then === "call") await ctx.call("refund");
        while (then === "spin");
        for (const kept = []; then === "grow"; ) kept.push(new Uint8Array(1 << 22));
        return { changed, rows };
      }),
    };"#;

fn with_script<E: Engine>(database: &E, timeout: &str) -> Folder {
    let folder =
        database.folder(&[("touch", "writes: true\nsql: update payment set refunded = refunded")]);
    folder.write("tools/refund.tool.js", SCRIPT.replace("TIMEOUT", timeout));
    folder
}

pub(crate) async fn a_script_commits_or_undoes_its_transaction<E: Engine>() {
    let database = E::with(PAYMENTS).await;
    let folder = with_script(&database, "50s");
    let mut server = folder.stdio(&[]);
    for (then, cause) in [
        ("throw", "Changed my mind."),
        ("swallow", "nothing was changed"),
        ("outside", "Use tx.sql"),
        ("nest", "cannot begin another"),
        ("call", "cannot call a tool"),
    ] {
        let result = server.call("refund", json!({"then": then})).await;
        assert!(failure(&result).contains(cause), "{then}: {result}");
        assert_eq!(refunded(&database).await, 0, "{then}");
    }
    let done = server.call("refund", json!({})).await;
    assert_eq!(done["structuredContent"], json!({"changed": 1, "rows": [{"id": 1}]}));
    assert_eq!(refunded(&database).await, 1);
}

pub(crate) async fn a_script_that_is_stopped_leaves_nothing_behind<E: Engine>() {
    let database = E::with(PAYMENTS).await;
    for (then, timeout, cancels) in
        [("spin", "2s", false), ("grow", "50s", false), ("spin", "50s", true)]
    {
        let folder = with_script(&database, timeout);
        let mut server = folder.stdio(&[]);
        if cancels {
            let mut request = modern(
                "tools/call",
                json!({"name": "refund", "arguments": {"then": then}, "_meta": {"progressToken": 1}}),
            );
            request["id"] = "stuck".into();
            server.send(request).await;
            assert_eq!(server.receive().await["method"], "notifications/progress");
            let mut cancel = legacy("notifications/cancelled", json!({"requestId": "stuck"}));
            cancel.as_object_mut().unwrap().remove("id");
            server.send(cancel).await;
        } else {
            failure(&server.call("refund", json!({"then": then})).await);
        }
        // This needs the lock that the transaction had.
        assert_eq!(server.call("touch", json!({})).await["structuredContent"]["changed"], 2);
        assert_eq!(refunded(&database).await, 0, "{then}");
    }
}

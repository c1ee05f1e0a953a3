//! Counters and latency histograms by tool.
//!
//! They belong to one server and not to the process, and a call costs one lookup and one
//! uncontended lock, with no allocation. Memory does not grow with calls, scraped or not.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;

use super::{
    log,
    record::{Action, Record, Sink},
    writer::Written,
};
use crate::{
    catalog::{Catalog, is_visible, oversees},
    model::{Caller, Policy},
};

/// The upper bounds of the latency buckets, in seconds.
const BUCKETS: [f64; 12] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1., 2.5, 10., 30.];

/// Reloads can bring new names without end. Those past this many are counted as [`OTHER`].
const MOST_TOOLS: usize = 5_000;

/// The label of tools that do not exist. No tool can have this name.
const OTHER: &str = "(other)";

/// The label of tools that whoever reads the metrics may not use.
const HIDDEN: &str = "(hidden)";

#[derive(Debug, Default)]
pub(crate) struct Metrics {
    tools: Mutex<HashMap<String, Tool>>,
    /// Prompts, resources and completions, by outcome.
    reads: Mutex<BTreeMap<(Action, &'static str), u64>>,
    refusals: Mutex<BTreeMap<&'static str, u64>>,
    pub(super) audit_lines_lost: Arc<AtomicU64>,
}

#[derive(Debug, Clone, Default)]
struct Tool {
    /// As at its last call. It says who sees the tool's name once the tool has been removed.
    policy: Policy,
    calls: Calls,
}

#[derive(Debug, Clone, Default)]
struct Calls {
    outcomes: BTreeMap<&'static str, u64>,
    errors: u64,
    buckets: [u64; BUCKETS.len()],
    time: Duration,
}

impl Tool {
    fn add(&mut self, record: &Record<'_>) {
        let differs =
            |it: &&Policy| (&it.scopes, it.private) != (&self.policy.scopes, self.policy.private);
        if let Some(policy) = record.policy.filter(differs) {
            self.policy = policy.clone();
        }
        self.calls.add(record);
    }
}

impl Calls {
    fn add(&mut self, record: &Record<'_>) {
        *self.outcomes.entry(record.outcome.as_str()).or_default() += 1;
        self.errors += u64::from(record.outcome.error().is_some());
        let seconds = record.duration.as_secs_f64();
        if let Some(bucket) = BUCKETS.iter().position(|&bound| seconds <= bound) {
            self.buckets[bucket] += 1;
        }
        self.time += record.duration;
    }

    fn merge(&mut self, other: &Self) {
        for (outcome, count) in &other.outcomes {
            *self.outcomes.entry(outcome).or_default() += count;
        }
        self.errors += other.errors;
        self.buckets.iter_mut().zip(other.buckets).for_each(|(own, other)| *own += other);
        self.time += other.time;
    }

    fn count(&self, which: impl Fn(&str) -> bool) -> u64 {
        self.outcomes.iter().filter(|(outcome, _)| which(outcome)).map(|(_, count)| count).sum()
    }
}

impl Sink for Metrics {
    fn record(&self, record: &Record<'_>) -> Option<Written> {
        if record.action != Action::Tool {
            *self.reads.lock().entry((record.action, record.outcome.as_str())).or_default() += 1;
            return None;
        }
        let mut tools = self.tools.lock();
        let (name, has_room) = (record.policy.map(|_| record.name), tools.len() < MOST_TOOLS);
        match (tools.get_mut(name.unwrap_or(OTHER)), name.filter(|_| has_room)) {
            (Some(tool), _) => tool.add(record),
            (None, Some(name)) => tools.entry(name.to_owned()).or_default().add(record),
            (None, None) => tools.entry(OTHER.to_owned()).or_default().calls.add(record),
        }
        None
    }
}

impl Metrics {
    /// Counts a request that the HTTP edge turned away.
    pub(crate) fn count_refusal(&self, reason: &'static str) {
        *self.refusals.lock().entry(reason).or_default() += 1;
    }
}

/// Displays as the text format of Prometheus.
pub(crate) struct Report<'a> {
    pub(crate) metrics: &'a Metrics,
    pub(crate) reader: &'a Caller,
    pub(crate) catalog: &'a Catalog,
    pub(crate) sessions: usize,
    pub(crate) held_bytes: usize,
    pub(crate) redis_is_up: Option<bool>,
    pub(crate) has_audit: bool,
}

impl Report<'_> {
    /// The calls by the label that the reader may see.
    fn tools(&self) -> BTreeMap<String, Calls> {
        // Copied out, so that no call waits while the text is written.
        let (tools, mut labelled) =
            (self.metrics.tools.lock().clone(), BTreeMap::<_, Calls>::new());
        for (name, tool) in &tools {
            let policy = self.catalog.tool(name).map_or(&tool.policy, |entry| &entry.spec.policy);
            let is_shown = oversees(self.reader) || is_visible(self.reader, policy);
            labelled
                .entry(label(if is_shown { name } else { HIDDEN }))
                .or_default()
                .merge(&tool.calls);
        }
        labelled
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tools = self.tools();
        let reads = self.metrics.reads.lock().clone();
        let refusals = self.metrics.refusals.lock().clone();

        let name = family(f, "doorkeep_calls_total", "counter", "Tool calls, by how they ended.")?;
        for (tool, calls) in &tools {
            for (outcome, count) in &calls.outcomes {
                writeln!(f, r#"{name}{{tool="{tool}",outcome="{outcome}"}} {count}"#)?;
            }
        }

        let name = family(f, "doorkeep_errors_total", "counter", "Calls refused or failed.")?;
        for (tool, calls) in &tools {
            writeln!(f, r#"{name}{{tool="{tool}"}} {}"#, calls.errors)?;
        }

        let name = family(f, "doorkeep_cache_hits_total", "counter", "Calls the cache answered.")?;
        for (tool, calls) in &tools {
            writeln!(f, r#"{name}{{tool="{tool}"}} {}"#, calls.count(|it| it == "cached"))?;
        }

        let name = family(f, "doorkeep_call_duration_seconds", "histogram", "Time in the gate.")?;
        for (tool, calls) in &tools {
            let mut so_far = 0;
            for (bound, count) in BUCKETS.iter().zip(calls.buckets) {
                so_far += count;
                writeln!(f, r#"{name}_bucket{{tool="{tool}",le="{bound}"}} {so_far}"#)?;
            }
            let all = calls.count(|_| true);
            writeln!(f, r#"{name}_bucket{{tool="{tool}",le="+Inf"}} {all}"#)?;
            writeln!(f, r#"{name}_sum{{tool="{tool}"}} {}"#, calls.time.as_secs_f64())?;
            writeln!(f, r#"{name}_count{{tool="{tool}"}} {all}"#)?;
        }

        let help = "Prompts, resources and completions, by how they ended.";
        let name = family(f, "doorkeep_reads_total", "counter", help)?;
        for ((action, outcome), count) in reads {
            writeln!(f, r#"{name}{{action="{}",outcome="{outcome}"}} {count}"#, action.as_str())?;
        }

        let name = family(f, "doorkeep_refusals_total", "counter", "HTTP requests turned away.")?;
        for (reason, count) in refusals {
            writeln!(f, r#"{name}{{reason="{reason}"}} {count}"#)?;
        }

        let name = family(f, "doorkeep_sessions", "gauge", "Sessions that this process holds.")?;
        writeln!(f, "{name} {}", self.sessions)?;

        let name = family(f, "doorkeep_held_bytes", "gauge", "Bytes under limits.memory_bytes.")?;
        writeln!(f, "{name} {}", self.held_bytes)?;

        let help = "Log lines dropped while their reader stalled.";
        let name = family(f, "doorkeep_log_lines_lost_total", "counter", help)?;
        writeln!(f, "{name} {}", log::LINES_LOST.load(Ordering::SeqCst))?;

        if let Some(is_up) = self.redis_is_up {
            let name = family(f, "doorkeep_redis_up", "gauge", "Whether Redis answers.")?;
            writeln!(f, "{name} {}", u8::from(is_up))?;
        }
        if self.has_audit {
            let lost = self.metrics.audit_lines_lost.load(Ordering::SeqCst);
            let help = "Audit lines that could not be written.";
            let name = family(f, "doorkeep_audit_lines_lost_total", "counter", help)?;
            writeln!(f, "{name} {lost}")?;
        }
        Ok(())
    }
}

/// Writes the heading of a metric, and gives its name back.
fn family<'a>(
    f: &mut fmt::Formatter<'_>,
    name: &'a str,
    kind: &str,
    help: &str,
) -> Result<&'a str, fmt::Error> {
    writeln!(f, "# HELP {name} {help}\n# TYPE {name} {kind}").map(|()| name)
}

fn label(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        model::{Error, ErrorKind},
        telemetry::Outcome,
    };

    fn count(metrics: &Metrics, name: &str, outcome: Outcome<'_>, milliseconds: u64) {
        metrics.record(&Record {
            caller: None,
            door: "mcp",
            action: Action::Tool,
            name,
            policy: Some(&Policy::default()),
            outcome,
            duration: Duration::from_millis(milliseconds),
            arguments: None,
            request_id: None,
        });
    }

    #[test]
    fn buckets_are_cumulative_and_the_last_holds_every_call() {
        let (metrics, late) = (Metrics::default(), Error::new(ErrorKind::Timeout, "late"));
        for (outcome, time) in
            [(Outcome::Cached, 1), (Outcome::Ok, 20), (Outcome::Failed(&late), 31_000)]
        {
            count(&metrics, "add", outcome, time);
        }
        let report = Report {
            metrics: &metrics,
            reader: &Caller::local(),
            catalog: &Catalog::default(),
            sessions: 0,
            held_bytes: 0,
            redis_is_up: None,
            has_audit: false,
        };
        let text = report.to_string();
        for line in [
            r#"doorkeep_call_duration_seconds_bucket{tool="add",le="0.001"} 1"#,
            r#"doorkeep_call_duration_seconds_bucket{tool="add",le="0.025"} 2"#,
            r#"doorkeep_call_duration_seconds_bucket{tool="add",le="30"} 2"#,
            r#"doorkeep_call_duration_seconds_bucket{tool="add",le="+Inf"} 3"#,
            r#"doorkeep_call_duration_seconds_sum{tool="add"} 31.021"#,
            r#"doorkeep_errors_total{tool="add"} 1"#,
            r#"doorkeep_cache_hits_total{tool="add"} 1"#,
        ] {
            assert!(text.lines().any(|it| it == line), "no {line} in {text}");
        }
    }

    #[test]
    fn names_past_the_cap_share_one_label() {
        let metrics = Metrics::default();
        for number in 0..MOST_TOOLS + 7 {
            count(&metrics, &format!("tool{number}"), Outcome::Ok, 1);
        }
        let tools = metrics.tools.lock();
        assert_eq!((tools.len(), tools[OTHER].calls.count(|_| true)), (MOST_TOOLS + 1, 7));
    }
}

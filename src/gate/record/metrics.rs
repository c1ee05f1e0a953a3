//! Counters and latency histograms by tool.
//!
//! They belong to one server and not to the process, and a call costs one lookup and one
//! uncontended lock, with no allocation. Memory does not grow with calls, scraped or not.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    time::Duration,
};

use parking_lot::{Mutex, MutexGuard};

use super::{Entry, is_failure};

/// The upper bounds of the latency buckets, in seconds.
const BUCKETS: [f64; 12] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1., 2.5, 10., 30.];

/// Reloads can bring new names without end. Those past this many are counted as [`OTHER`].
const MOST_TOOLS: usize = 5_000;

/// The label of tools that do not exist. No tool can have this name.
const OTHER: &str = "(other)";

#[derive(Debug, Default)]
pub(super) struct Metrics {
    tools: Mutex<HashMap<String, Calls>>,
    refusals: Mutex<BTreeMap<&'static str, u64>>,
}

#[derive(Debug, Clone, Default)]
struct Calls {
    outcomes: BTreeMap<&'static str, u64>,
    buckets: [u64; BUCKETS.len()],
    time: Duration,
}

impl Calls {
    fn add(&mut self, entry: &Entry<'_>) {
        *self.outcomes.entry(entry.outcome).or_default() += 1;
        let seconds = entry.duration.as_secs_f64();
        if let Some(bucket) = BUCKETS.iter().position(|&bound| seconds <= bound) {
            self.buckets[bucket] += 1;
        }
        self.time += entry.duration;
    }

    fn count(&self, which: impl Fn(&str) -> bool) -> u64 {
        self.outcomes.iter().filter(|(outcome, _)| which(outcome)).map(|(_, count)| count).sum()
    }
}

impl Metrics {
    pub(super) fn count_call(&self, entry: &Entry<'_>) {
        let name = if entry.known { entry.tool } else { OTHER };
        let mut tools = lock(&self.tools);
        if let Some(calls) = tools.get_mut(name) {
            return calls.add(entry);
        }
        let name = if tools.len() < MOST_TOOLS { name } else { OTHER };
        tools.entry(name.to_owned()).or_default().add(entry);
    }

    pub(super) fn count_refusal(&self, reason: &'static str) {
        *lock(&self.refusals).entry(reason).or_default() += 1;
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock()
}

/// Displays as the text format of Prometheus.
pub(super) struct Report<'a> {
    pub(super) metrics: &'a Metrics,
    pub(super) sessions: usize,
    pub(super) redis_is_up: Option<bool>,
    pub(super) audit_lines_lost: Option<u64>,
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Copied out, so that no call waits while the text is written.
        let tools = lock(&self.metrics.tools).clone();
        let tools: BTreeMap<_, _> = tools.iter().map(|(name, it)| (label(name), it)).collect();
        let refusals = lock(&self.metrics.refusals).clone();

        let name = family(f, "doorkeep_calls_total", "counter", "Tool calls, by how they ended.")?;
        for (tool, calls) in &tools {
            for (outcome, count) in &calls.outcomes {
                writeln!(f, r#"{name}{{tool="{tool}",outcome="{outcome}"}} {count}"#)?;
            }
        }

        let name = family(f, "doorkeep_errors_total", "counter", "Calls refused or failed.")?;
        for (tool, calls) in &tools {
            let count = calls.count(is_failure);
            writeln!(f, r#"{name}{{tool="{tool}"}} {count}"#)?;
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

        let name = family(f, "doorkeep_refusals_total", "counter", "HTTP requests turned away.")?;
        for (reason, count) in refusals {
            writeln!(f, r#"{name}{{reason="{reason}"}} {count}"#)?;
        }

        let name = family(f, "doorkeep_sessions", "gauge", "Sessions that this process holds.")?;
        writeln!(f, "{name} {}", self.sessions)?;

        if let Some(is_up) = self.redis_is_up {
            let name = family(f, "doorkeep_redis_up", "gauge", "Whether Redis answers.")?;
            writeln!(f, "{name} {}", u8::from(is_up))?;
        }
        if let Some(lost) = self.audit_lines_lost {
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

    fn call<'a>(tool: &'a str, outcome: &'static str, milliseconds: u64) -> Entry<'a> {
        Entry {
            caller: None,
            door: "mcp",
            tool,
            known: true,
            outcome,
            duration: Duration::from_millis(milliseconds),
            arguments: None,
            request_id: None,
        }
    }

    #[test]
    fn buckets_are_cumulative_and_the_last_holds_every_call() {
        let metrics = Metrics::default();
        for (outcome, time) in [("cached", 1), ("ok", 20), ("timeout", 31_000)] {
            metrics.count_call(&call("add", outcome, time));
        }
        let text =
            Report { metrics: &metrics, sessions: 0, redis_is_up: None, audit_lines_lost: None }
                .to_string();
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
            metrics.count_call(&call(&format!("tool{number}"), "ok", 1));
        }
        let tools = lock(&metrics.tools);
        assert_eq!((tools.len(), tools[OTHER].count(|_| true)), (MOST_TOOLS + 1, 7));
    }
}

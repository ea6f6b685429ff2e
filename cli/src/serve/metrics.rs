//! What Prometheus scrapes. No label holds a client's or a model's text.

use std::sync::Arc;
use std::time::Instant;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::result_body::ResultBody;

type Counters<const LABELS: usize> = Family<[(&'static str, String); LABELS], Counter>;

pub(super) struct Metrics {
    registry: Registry,
    calls: Counters<1>,
    attempts: Counters<3>,
    tokens: Counters<2>,
    rejections: Counters<1>,
    in_flight: Gauge,
    seconds: Histogram,
}

impl Metrics {
    pub fn new() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("structured"),
            calls: Family::default(),
            attempts: Family::default(),
            tokens: Family::default(),
            rejections: Family::default(),
            in_flight: Gauge::default(),
            seconds: Histogram::new(exponential_buckets(0.0625, 2.0, 14)),
        };
        let Self { registry, calls, attempts, tokens, rejections, in_flight, seconds } = &mut metrics;
        registry.register("calls", "Calls, by how they ended", calls.clone());
        registry.register("attempts", "Requests to models, by outcome and failing stage", attempts.clone());
        registry.register("tokens", "Tokens that providers reported", tokens.clone());
        registry.register("rejections", "Requests turned down before any call", rejections.clone());
        registry.register("calls_in_flight", "Calls under way", in_flight.clone());
        registry.register("call_duration_seconds", "The time that calls took", seconds.clone());
        metrics
    }

    /// All the metrics, in the OpenMetrics text format.
    pub fn to_text(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = encode(&mut text, &self.registry);
        text
    }

    pub fn count_rejection(&self, kind: &str) {
        self.rejections.get_or_create(&[("kind", kind.into())]).inc();
    }

    pub fn begin_call(self: &Arc<Self>) -> ActiveCall {
        self.in_flight.inc();
        ActiveCall { metrics: Arc::clone(self), started: Instant::now(), outcome: None }
    }
}

/// A call under way. If it is dropped before its end, it counts as cancelled.
pub(super) struct ActiveCall {
    metrics: Arc<Metrics>,
    started: Instant,
    outcome: Option<String>,
}

impl ActiveCall {
    pub fn end(mut self, body: &ResultBody) {
        let Metrics { attempts, tokens, .. } = &*self.metrics;
        for attempt in body.report().attempts() {
            // The encoder does not escape label values.
            let model = ("model", format!("{}:{}", attempt.provider, attempt.model).replace(['"', '\\', '\n'], "_"));
            let stage = ("stage", attempt.stage.map_or("none".into(), |stage| stage.to_string()));
            attempts.get_or_create(&[model.clone(), ("outcome", attempt.outcome.to_string()), stage]).inc();
            for (direction, count) in [("input", attempt.usage.input_tokens), ("output", attempt.usage.output_tokens)] {
                tokens.get_or_create(&[model.clone(), ("direction", direction.into())]).inc_by(count);
            }
        }
        self.outcome = Some(match body {
            ResultBody::Generated { .. } => "generated".into(),
            ResultBody::Degraded { .. } => "degraded".into(),
            ResultBody::Failed(error) => error.kind().to_string(),
        });
    }
}

impl Drop for ActiveCall {
    fn drop(&mut self) {
        let outcome = self.outcome.take().unwrap_or_else(|| "cancelled".into());
        self.metrics.calls.get_or_create(&[("outcome", outcome)]).inc();
        self.metrics.seconds.observe(self.started.elapsed().as_secs_f64());
        self.metrics.in_flight.dec();
    }
}

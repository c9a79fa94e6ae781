"""Prometheus metrics. No label holds anything that a client chose."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

SECONDS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


class Metrics:
    """The metrics of one server. The label `kind` is `request` or `stream`."""

    def __init__(self) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self.answers = Counter(
            "wordctc_answers",
            "Requests and streams by HTTP status.",
            ["kind", "status"],
            registry=own,
        )
        self.active = Gauge("wordctc_active", "Accepted and not over.", ["kind"], registry=own)
        self.audio_seconds = Counter(
            "wordctc_audio_seconds", "Audio that was transcribed.", ["kind"], registry=own
        )
        self.request_seconds = Histogram(
            "wordctc_request_seconds", "Time to a whole transcript.", buckets=SECONDS, registry=own
        )
        self.lists = Counter("wordctc_lists", "Word lists that were sent.", registry=own)
        self.lists_compiled = Counter(
            "wordctc_lists_compiled", "Word lists that were not in the cache.", registry=own
        )

"""Processing a manifest's lines on a Ray cluster, which does the scheduling and the retries."""

import logging
import os
import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib.util import find_spec
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from pydantic import TypeAdapter

from wordctc.errors import InputError, in_one_line
from wordctc.files import fingerprint
from wordctc.progress import track
from wordctc.recognition.lines import Line, Mending, Outcome, Transcribing
from wordctc.recognition.loading import load
from wordctc.recognition.progress_file import ProgressFile
from wordctc.recognition.recognizer import Recognizer
from wordctc.runtime.devices import check_device
from wordctc.settings import require
from wordctc.text.wordlist import Entry

log = logging.getLogger(__name__)

LOCAL = "local"
# A batch has at most `MOST_LINES` lines, and fewer if there would be too few batches to share.
MOST_LINES, FEWEST_BATCHES = 32, 256
WORKER_BYTES = 1_500_000_000  # so that Ray starts no more workers than a machine can hold
MOST_LOSSES = 3  # how many workers may die on one line, or in a row while they start
MOST_NOTICES = 1000  # the most log messages that are kept for one line
WAITING_LOGGER = "ray.data._internal.execution.resource_manager"  # warns if no worker can start

_LINES, _OUTCOMES = TypeAdapter(dict[str, Line]), TypeAdapter(dict[str, Outcome])


class Job(NamedTuple):
    """The operation, the model, the device and the word list that each worker needs."""

    work: Transcribing | Mending  # its `repr` must show every setting, as it keys the results
    model: str | None
    device: str
    entries: Sequence[Entry]


def run(
    address: str, job: Job, model: Recognizer, lines: Sequence[Line], output: Path
) -> Iterator[Outcome]:
    """Run `job` on the cluster at `address`, then yield the outcome of each of `lines` in order.

    `model` is the job's model with its words added. Lines that succeed are stored in a progress
    file beside `output`, so that a later run does only the others.
    """
    devices = "cpu or cuda, since each worker sees only the GPU that Ray gives it"
    require(job.device in ("cpu", "cuda", "cuda:0"), f"with --ray, the device is {devices}")
    check_device(job.device if address == LOCAL else "cpu")  # a remote cluster has its own GPUs
    list(job.work(model, []))  # a wrong option is refused before any worker starts
    if job.model and Path(job.model).exists():
        job = job._replace(model=os.path.abspath(job.model))
    settings = fingerprint(job.work, job.device, *model.files().values())
    keyed = [(_key(settings, line), _absolute(line)) for line in lines]
    with ProgressFile.opened(progress_path(output)) as kept:
        waiting = {key: line for key, line in keyed if not kept.get(key)}
        if done := sum(key not in waiting for key, _ in keyed):
            log.info("%d of %d lines were done before", done, len(keyed))
        failed: dict[str, Outcome] = {}
        if waiting:
            with connected(address):
                for outcomes in _outcomes(job, waiting):
                    kept.add({key: each for key, each in outcomes.items() if not each.failures})
                    failed |= {key: each for key, each in outcomes.items() if each.failures}
        yield from (kept.get(key) or failed[key] for key, _ in keyed)


def progress_path(output: Path) -> Path:
    """The file beside `output` that keeps the finished lines."""
    return output.with_name(f"{output.name}.progress")


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Connect to the cluster at `address`. For `local`, start a private one and stop it after."""
    require(bool(find_spec("ray")), "--ray needs Ray: pip install 'wordctc[ray]'")
    require("://" not in address, f"--ray takes {LOCAL}, auto or HOST:PORT, on a cluster's machine")
    with ExitStack() as stack:
        # Ray reads these as it is imported, and its processes inherit them.
        stack.enter_context(mock.patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"))
        # Under `uv run`, Ray would copy the current folder to the cluster, recordings included.
        os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"
        # Otherwise Ray's core reports an error about Ray Data's own actors when nothing is wrong.
        os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
        if address == LOCAL:
            # Listen only on loopback, on any OS.
            os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
            os.environ["RAY_AUTH_MODE"] = "token"
            os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex())
        import ray

        # Even with no dashboard and no statistics, Ray starts an API server, which does nothing
        # but query the cloud providers' metadata addresses. No option turns it off.
        no_server = mock.patch("ray._private.services.start_api_server", return_value=(None, None))
        stack.enter_context(no_server)
        stack.callback(ray.shutdown)
        own: dict[str, Any] = {"include_dashboard": False} if address == LOCAL else {}
        try:
            yield ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **own)
        except Exception as error:
            # Ray raises a bare `Exception` when a busy machine is too slow to start a cluster.
            rays_own = ConnectionError, ValueError, ray.exceptions.RayError
            if not (isinstance(error, rays_own) or type(error) is Exception):
                raise
            cause = str(error).strip().rpartition("\n")[2]  # after a worker's traceback
            raise InputError(f"Ray at {address}: {cause}") from error


def _outcomes(job: Job, lines: dict[str, Line]) -> Iterator[dict[str, Outcome]]:
    """Yield the outcomes of each batch of lines, in the order in which the batches finish."""
    import ray.data

    context, items = ray.data.DataContext.get_current(), list(lines.items())
    context.enable_progress_bars = context.print_on_execution_start = False
    context.max_consecutive_actor_init_deaths = MOST_LOSSES
    context.execution_no_progress_timeout_s = -1  # one line may be hours of speech
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    logging.getLogger(WAITING_LOGGER).setLevel(logging.WARNING)
    size = max(1, min(MOST_LINES, len(items) // FEWEST_BATCHES))
    batches = (dict(items[first : first + size]) for first in range(0, len(items), size))
    rows = [{"json": _LINES.dump_json(batch)} for batch in batches]
    losses = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(_Losses).remote()
    done = ray.data.from_items(rows, override_num_blocks=len(rows)).map(
        _Worker,
        fn_constructor_args=[job, losses],
        compute=ray.data.ActorPoolStrategy(max_size=len(rows)),
        num_cpus=1,
        num_gpus=int(job.device != "cpu"),
        memory=WORKER_BYTES,
    )
    for block in track(done.iter_batches(batch_size=None, prefetch_batches=0), "on Ray", len(rows)):
        yield from map(_OUTCOMES.validate_json, block["json"])


class _Losses:
    """Counts attempts at each line, since Ray would retry for ever a file that kills its worker."""

    def __init__(self) -> None:
        self._begun = Counter[str]()

    def begin(self, key: str) -> int:
        """Record an attempt at the line `key`, and return how many earlier ones never finished."""
        self._begun[key] += 1
        return self._begun[key] - 1

    def end(self, key: str) -> None:
        del self._begun[key]


class _Worker:
    """One of Ray's actors, which loads the model and compiles the list once for all its lines."""

    def __init__(self, job: Job, losses: Any) -> None:
        self._work, self._losses, self._model = job.work, losses, load(job.model, job.device)
        self._model.add_words(job.entries)
        self._said = BufferingHandler(MOST_NOTICES)
        logging.getLogger("wordctc").addHandler(self._said)

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        import ray

        outcomes = {}
        for key, line in _LINES.validate_json(row["json"]).items():
            if ray.get(self._losses.begin.remote(key)) < MOST_LOSSES:
                outcomes[key] = self._done(line)
                self._losses.end.remote(key)
            else:
                lost = f"{line.utterance.id}: {MOST_LOSSES} workers were lost on this line"
                outcomes[key] = self._work.failed(line, lost)
        return {"json": _OUTCOMES.dump_json(outcomes)}

    def _done(self, line: Line) -> Outcome:
        self._said.flush()
        try:
            (outcome,) = self._work(self._model, [line])
        except Exception as error:  # for example, this machine cannot download the encoder
            return self._work.failed(line, in_one_line(line.utterance.id, error))
        said = [record.getMessage() for record in self._said.buffer]
        return outcome._replace(notices=[*said, *outcome.notices])


def _key(settings: str, line: Line) -> str:
    path = line.utterance.path
    return fingerprint(settings, _absolute(line), path if os.path.exists(path) else None)


def _absolute(line: Line) -> Line:
    """The line with an absolute audio path, since a worker has a different working directory."""
    return line._replace(utterance=replace(line.utterance, path=line.utterance.path.absolute()))

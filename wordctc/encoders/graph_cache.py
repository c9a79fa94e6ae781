"""A Parakeet's int8 graphs, each written once for a machine and then opened from the cache."""

import logging
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import filterfalse
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from wordctc.encoders.low_rank import LowRankUpdates
from wordctc.errors import InputError
from wordctc.runtime.cache import cache_folder
from wordctc.runtime.hub import locate
from wordctc.runtime.session import SharedSession, session_options

log = logging.getLogger(__name__)

PUBLISHED = "encoder.onnx"
TUNED_KEPT = 4  # graphs of fine-tuned models, whose own weights take 25 MB a layer


class Tap(NamedTuple):
    """A last output for a graph: the states that enter so many of its top layers."""

    layers: int
    stops: bool  # the graph ends there


@dataclass(frozen=True)
class Graphs:
    """One folder holds them all, since a graph can only name weights that lie beside it."""

    name: str  # of the published encoder
    source: str
    revision: str | None
    updates: LowRankUpdates | None
    precise: bool

    @property
    def folder(self) -> Path:
        return cache_folder() / "encoders" / self.name

    def session(self, packed: bool, tap: Tap | None, threads: int) -> Any:
        """ONNX Runtime's, for the encoder with its updates."""
        options = session_options(threads)
        options.add_session_config_entry("session.disable_prepacking", "0" if packed else "1")
        session = self._opened(tap, options)
        # In a short recording, the second chunk may be the longest, and need every core.
        return SharedSession(session) if packed and threads > 1 else session

    def _opened(self, tap: Tap | None, options: Any) -> Any:
        import onnxruntime

        try:
            return onnxruntime.InferenceSession(self._graph(tap), options)
        except InputError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no other base
            if not self._drop_damaged():  # such as a lack of memory, which no new file would mend
                cause = " ".join(str(error).split()) or type(error).__name__
                raise OSError(f"cannot open the encoder in {self.folder}: {cause}") from error
        return onnxruntime.InferenceSession(self._graph(tap), options)

    def _drop_damaged(self) -> bool:
        """Remove only what is seen to be damaged, and return whether there was any."""
        graphs = [path for path in self.folder.glob("[!.]*") if path.suffix != ".bin"]
        if not self.folder.is_dir() or all(map(_is_whole, {self.folder / PUBLISHED, *graphs})):
            return False
        with FileLock(self.folder.with_suffix(".lock")):  # another process may be mending it too
            if not _is_whole(self.folder / PUBLISHED):
                shutil.rmtree(self.folder)  # every other graph shares its weights
            for graph in filterfalse(_is_whole, graphs):
                graph.unlink(missing_ok=True)
        return True

    def _graph(self, tap: Tap | None) -> Path:
        graph = self._made(self.folder, self._write_published) / PUBLISHED
        if self.updates:
            graph = self._made(self.folder / f"tuned-{self.updates.key}.onnx", self._write_tuned)
            with suppress(OSError):
                graph.touch()
        if not tap:
            return graph
        path = graph.with_suffix(f".{'below' if tap.stops else 'top'}{tap.layers}")
        return self._made(path, partial(_write_tapped, graph, tap))

    def _made(self, path: Path, write: Callable[[Path], None]) -> Path:
        if not path.exists():  # otherwise with no lock, which a read-only cache would refuse
            self.folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder.with_suffix(".lock")):
                if not path.exists():
                    write(path)
        return path

    def _write_published(self, folder: Path) -> None:
        from wordctc.encoders.conformer import write_graph

        source = locate(self.source, self.revision)
        log.info("preparing the encoder for this machine, once")
        building = folder.with_suffix(".partial")
        shutil.rmtree(building, ignore_errors=True)  # what a killed process left
        write_graph(source, building, self.precise)
        building.rename(folder)

    def _write_tuned(self, path: Path) -> None:
        from wordctc.encoders.conformer import write_tuned_graph

        assert self.updates
        others = sorted(self.folder.glob("tuned-*.onnx"), key=lambda graph: -graph.stat().st_mtime)
        for unused in others[TUNED_KEPT - 1 :]:
            with suppress(OSError):  # Windows keeps a file that is in use
                for file in [unused, *self.folder.glob(f"{unused.stem}.[!o]*")]:
                    file.unlink()
        source = locate(self.source, self.revision)
        log.info("preparing the fine-tuned layers for this machine, once")
        write_tuned_graph(source, self.updates, self.folder / PUBLISHED, path)


def _write_tapped(graph: Path, tap: Tap, path: Path) -> None:
    from wordctc.encoders.conformer import write_tapped_graph  # ONNX is slow to import

    write_tapped_graph(graph, *tap, path)


def _is_whole(graph: Path) -> bool:
    """Whether a graph can be parsed, and its files are long enough for all of its weights."""
    import onnx
    from google.protobuf.message import DecodeError

    try:
        content = onnx.load_model_from_string(graph.read_bytes())
        places = [
            onnx.external_data_helper.ExternalDataInfo(tensor)
            for tensor in content.graph.initializer
            if tensor.external_data
        ]
        return bool(content.opset_import) and all(  # the last thing in the file
            (at.offset or 0) + (at.length or 0) <= (graph.parent / at.location).stat().st_size
            for at in places
        )
    except (DecodeError, FileNotFoundError):
        return False

"""A run's loss and WER by step, as a CSV file and for TensorBoard."""

import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.summary import scalar

from wordctc.files import write_text

CURVES, EVENTS = "curves.csv", "tensorboard"


class Point(NamedTuple):
    """A row of the table: the state after so many steps."""

    step: int
    seconds: float
    learning_rate: float | None = None
    loss: float | None = None
    dev_wer: float | None = None

    def line(self) -> str:
        cells = ("" if value is None else f"{value:.6g}" for value in self[1:])
        return ",".join([str(self.step), *cells]) + "\n"


def write_curves(folder: Path, first: int, points: Iterable[Point]) -> None:
    """Write `points` as they come. A stopped run's rows after step `first` are dropped."""
    earlier = [point for point in read_curves(folder) if first and point.step <= first]
    write_text(folder / CURVES, ",".join(Point._fields) + "\n" + "".join(map(Point.line, earlier)))
    shutil.rmtree(folder / EVENTS, ignore_errors=True)
    (folder / EVENTS).mkdir()
    # `SummaryWriter` would wait for ever on its thread if the disk filled.
    with closing(EventsWriter(str(folder / EVENTS / "events"))) as events:
        for point in earlier:
            _show(point, events)
        for point in points:
            with open(folder / CURVES, "a", encoding="utf-8") as table:
                table.write(point.line())
            _show(point, events)
            events.flush()


def read_curves(folder: Path) -> Iterator[Point]:
    """Yield the valid rows. A kill may have cut the last, or a spreadsheet changed any of them."""
    with suppress(FileNotFoundError):
        for line in (folder / CURVES).read_text("utf-8", "replace").splitlines():
            with suppress(ValueError):
                step, seconds, rate, loss, wer = line.replace('"', "").split(",")
                values = (float(cell) if cell else None for cell in (rate, loss, wer))
                yield Point(int(step), float(seconds), *values)


def _show(point: Point, events: EventsWriter) -> None:
    for name, value in zip(Point._fields[2:], point[2:], strict=True):
        if value is not None:
            summary = scalar(name, value)
            events.write_event(Event(wall_time=time.time(), step=point.step, summary=summary))

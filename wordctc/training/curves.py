"""A run's loss and WER by step, as a CSV file and for TensorBoard."""

import csv
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.summary import scalar

from wordctc.files import write_text

TABLE, EVENTS = "curves.csv", "tensorboard"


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


class Curves:
    """Writes the curves from step `first` on. A stopped run's later rows are dropped."""

    def __init__(self, folder: Path, first: int) -> None:
        self._table = folder / TABLE
        earlier = [point for point in _read(self._table) if first and point.step <= first]
        write_text(self._table, ",".join(Point._fields) + "\n" + "".join(p.line() for p in earlier))
        shutil.rmtree(folder / EVENTS, ignore_errors=True)
        (folder / EVENTS).mkdir()
        # Not `SummaryWriter`, which would wait for ever on its thread if the disk filled.
        self._events = EventsWriter(str(folder / EVENTS / "events"))
        self.first_wer: float | None = None  # before any step
        for point in earlier:
            self._show(point)

    def add(self, point: Point) -> None:
        with open(self._table, "a", encoding="utf-8") as file:
            file.write(point.line())
        self._show(point)
        self._events.flush()

    def close(self) -> None:
        self._events.close()

    def _show(self, point: Point) -> None:
        for name, value in zip(Point._fields[2:], point[2:], strict=True):
            if value is not None:
                self._events.write_event(
                    Event(wall_time=time.time(), step=point.step, summary=scalar(name, value))
                )
        if point.step == 0:
            self.first_wer = point.dev_wer


def _read(table: Path) -> Iterator[Point]:
    """The rows that can still be read. A kill may cut the last, and a spreadsheet change any."""
    lines = table.read_text("utf-8", "replace").splitlines() if table.exists() else []
    for row in csv.reader(lines):
        with suppress(ValueError):
            step, seconds, rate, loss, wer = row
            yield Point(
                int(step), float(seconds), *(float(v) if v else None for v in (rate, loss, wer))
            )

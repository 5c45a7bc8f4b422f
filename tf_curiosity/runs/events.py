"""TensorBoard events, written as they happen and without TensorFlow's op for each scalar."""

import time
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from tf_curiosity.runs.tables import Row


class Events:
    def __init__(self, folder: Path, last_step: int) -> None:
        self._path = folder / f"events.out.tfevents.{time.time():.6f}"
        self._append(file_version="brain.Event:2")
        # Tells TensorBoard to forget what an earlier process logged beyond the checkpoint.
        self._append(step=last_step + 1, session_log=SessionLog(status=SessionLog.START))

    def write(self, step: int, row: Row) -> None:
        values = [
            Summary.Value(tag=name, simple_value=float(value))
            for name, value in row.items()
            if value is not None and not isinstance(value, str)
        ]
        self._append(step=step, summary=Summary(value=values))

    def _append(self, **fields: Any) -> None:
        with self._path.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())

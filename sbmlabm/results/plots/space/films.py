"""A map at many times, as a film."""

import tempfile
from base64 import b64encode
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import numpy as np

from sbmlabm.errors import Error
from sbmlabm.results.extras import require
from sbmlabm.results.plots.axes import MAP_SIZE
from sbmlabm.results.plots.space.maps import Map
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Selection

MOST_FRAMES = 120


def frame_times(result: ResultTables, selection: Selection, times: Iterable[float] | None) -> list[float | None]:
    """By default the recording times, of which every second, third and so on is taken if there are many."""
    if times is None:
        recorded = np.unique(selection.rows(result.counts)["time"])
        times = np.union1d(recorded[:: max(1, -(-len(recorded) // MOST_FRAMES))], recorded[-1:])
    if not (listed := list(times)):
        raise Error("A film needs at least one time.")
    return [*listed]


class Film:
    """It plays in a notebook as the last line of a cell. `figure` is matplotlib's, and can be changed before saving."""

    def __init__(self, scene: Map, fps: float) -> None:
        if not fps > 0:
            raise Error(f"`fps` is the number of frames in a second, but it is {fps!r}.")
        self._scene, self._fps = scene, fps
        self.times = scene.times
        self.figure = require("matplotlib.figure").Figure(figsize=MAP_SIZE, layout="constrained")
        scene.begin(self.figure.add_subplot())
        scene.show(0)

    def save(self, path: str | PathLike[str], dpi: float = 100) -> Path:
        """Writes a GIF, or with ffmpeg any video that the suffix names."""
        path, animation = Path(path).expanduser(), require("matplotlib.animation")
        kind = "pillow" if path.suffix.lower() == ".gif" else "ffmpeg"
        if not animation.writers.is_available(kind):
            raise Error(f"Writing {path.name} needs the program ffmpeg. A name that ends in .gif does not.")
        self.figure.draw_without_rendering()
        self.figure.set_layout_engine("none")  # so that the map does not move between frames
        writer = animation.writers[kind](fps=self._fps)
        with writer.saving(self.figure, path, dpi):
            for frame in range(len(self.times)):
                self._scene.show(frame)
                writer.grab_frame()
        return path

    def __repr__(self) -> str:
        return f"<Film of {len(self.times)} frames>"

    def _repr_html_(self) -> str:
        with tempfile.TemporaryDirectory() as folder:
            content = self.save(Path(folder, "film.gif")).read_bytes()
        return f'<img alt="A film of the agents" src="data:image/gif;base64,{b64encode(content).decode()}">'

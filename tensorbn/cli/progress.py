"""Progress on stderr, for work that turns out to be long."""

import sys
import threading
import time

QUIET_SECONDS = 1.0
"""Work that ends sooner shows nothing."""
FRAME_SECONDS = 0.1
LOG_SECONDS = 5.0
"""The time between lines where stderr is a file or a pipe."""


class Progress:
    """A context that reports the latest `update` from a thread, however busy the work is."""

    def __init__(self, activity: str) -> None:
        self._activity = activity
        self._latest: tuple[float | None, str] = None, ""
        self._finished = threading.Event()
        self._thread = threading.Thread(target=self._report, daemon=True)

    def update(self, share: float | None, status: str) -> None:
        """Say how much is done, from 0 to 1 or None if that is unknown, and where things stand."""
        self._latest = share, status

    def __enter__(self) -> "Progress":
        self._started = time.monotonic()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        self._thread.join()

    def _report(self) -> None:
        if self._finished.wait(QUIET_SECONDS):
            return
        if sys.stderr.isatty():
            self._draw_bar()
        else:
            self._log_lines()

    def _log_lines(self) -> None:
        while True:
            seconds, (_, status) = time.monotonic() - self._started, self._latest
            print(f"{self._activity} ({seconds:.0f} s) {status}".rstrip(), file=sys.stderr)
            if self._finished.wait(LOG_SECONDS):
                return

    def _draw_bar(self) -> None:
        from rich import console, progress

        with progress.Progress(
            progress.TextColumn(self._activity),
            progress.BarColumn(bar_width=20),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=console.Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        ) as bar:
            task = bar.add_task("", total=None)
            bar.tasks[0].start_time = self._started
            while not self._finished.wait(FRAME_SECONDS):
                share, status = self._latest
                total = None if share is None else 1
                bar.update(task, total=total, completed=share, description=status, refresh=True)

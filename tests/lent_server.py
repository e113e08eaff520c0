"""One dashboard for test after test, since starting it and importing torch take long.

Its STEREOVIZ_HOME is a link to the present test's home. held_server.py is its program.
"""

import sys
from contextlib import ExitStack, contextmanager, suppress

import dashboard
import held_server
import psutil
import warm_workers


class Server(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._link, self._idle = folder / "home", folder / "idle"
        self._turn_to(self._idle)
        command = sys.executable, held_server.__file__
        started = dashboard.serving(command, STEREOVIZ_HOME=str(self._link))
        self._address, self._process = self.enter_context(started)

    def _turn_to(self, home):
        turned = self._link.with_name("next")
        turned.symlink_to(home)
        with held_server.home_lock(self._link):
            turned.replace(self._link)

    @contextmanager
    def lent(self, home):
        self._turn_to(home)
        try:
            yield self._address
        finally:
            self.kill_workers()
            self._turn_to(self._idle)

    def kill_workers(self):
        for child in self._process.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                is_own = child.ppid() == self._process.pid
                if not (is_own and warm_workers.__file__ in child.cmdline()):
                    child.kill()

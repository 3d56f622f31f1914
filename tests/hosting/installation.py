"""An installation that is run as an operator would run it: through commands, in other processes."""

import json
import subprocess
import sys
from pathlib import Path

from tests.processes import METAPHASE, environment
from tests.waiting import free_port, wait_for

CHECKOUT = Path(__file__).resolve().parents[2]


class Installation:
    def __init__(self, processes, data, **variables):
        self.processes, self.data = processes, data
        self.env = environment(METAPHASE_DATA=data, **variables)

    def run(self, *arguments, check=True):
        """A `metaphase` command, to its end."""
        return self._run([*METAPHASE, *map(str, arguments)], check)

    def call(self, function, **arguments):
        """A function of a test module, with this installation's settings. JSON goes in and out."""
        caller = [sys.executable, "-m", "tests.hosting.call", function.__module__]
        done = self._run([*caller, function.__name__, json.dumps(arguments)], check=True)
        return json.loads(done.stdout.splitlines()[-1])

    def _run(self, command, check):
        done = subprocess.run(command, env=self.env, cwd=CHECKOUT, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stderr
        return done

    def start(self, *arguments):
        return self.processes.start(*METAPHASE, *arguments, env=self.env)

    def serve(self, port=None):
        """The web process, with its `port` and `url`, once it answers."""
        port = port or free_port()
        server = self.start("serve", "--port", port)
        wait_for(lambda: "Serving" in server.log.read_text() or server.poll() is not None)
        assert server.poll() is None, server.log.read_text()
        server.port, server.url = port, f"http://127.0.0.1:{port}"
        return server

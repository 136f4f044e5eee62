import subprocess
import sys
from contextlib import ExitStack, closing

import pytest

from shoal._backends.owner import Owner
from shoal._server.limits import Limits
from shoal._server.tcp import Options, Server


@pytest.fixture
def serve(tmp_path):
    """Starts a server in this process with these options and limits, and gives its URL."""
    with ExitStack() as stack:
        owner = stack.enter_context(closing(Owner(tmp_path / "served")))

        def start(**given):
            limits = Limits(**{name: given.pop(name) for name in Limits._fields if name in given})
            server = stack.enter_context(closing(Server(Options(port=0, limits=limits, **given))))
            return server.start(owner.coordinator)

        yield start


@pytest.fixture
def spawn(tmp_path):
    """Starts `shoal serve` on the test's folder, and gives the process and its URL."""
    with ExitStack() as stack:

        def start(*options, **popen):
            command = [sys.executable, "-m", "shoal", "serve", tmp_path / "data", "--port", "0"]
            process = subprocess.Popen([*command, *options], stdout=subprocess.PIPE, **popen)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process, process.stdout.readline().split()[-1].decode()

        yield start

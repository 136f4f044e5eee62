"""A disk whose syncs fail or hang on request, for a real process on Linux."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

_SOURCE = """
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

static int faulty(long call, int descriptor) {
    while (access(FOLDER "/hanging", F_OK) == 0) usleep(20000);
    if (access(FOLDER "/failing", F_OK) != 0) return syscall(call, descriptor);
    errno = EIO;
    return -1;
}

int fsync(int descriptor) { return faulty(SYS_fsync, descriptor); }
int fdatasync(int descriptor) { return faulty(SYS_fdatasync, descriptor); }
"""


class FaultyDisk:
    """`through` is a command that runs another on this disk."""

    def __init__(self, folder):
        if sys.platform != "linux":
            pytest.skip("it needs LD_PRELOAD")
        folder.mkdir()
        self._folder, library = folder, folder / "faulty.so"
        command = ["cc", "-shared", "-fPIC", f'-DFOLDER="{folder}"', "-o", library, "-xc", "-"]
        subprocess.run(command, input=_SOURCE, text=True, check=True)
        self.through = ["env", f"LD_PRELOAD={library}"]

    def hanging(self):
        return self._marked("hanging")

    def failing(self):
        return self._marked("failing")

    @contextmanager
    def _marked(self, name):
        (self._folder / name).touch()
        try:
            yield
        finally:
            (self._folder / name).unlink()

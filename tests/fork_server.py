"""Loads the modules that its arguments name. Each line of its input is then a command to run in a forked process."""

import gc
import importlib
import json
import os
import sys


def wait_for_a_command():
    """Returns only in a forked process. The server tells that one's number, and later its exit code."""
    for line in sys.stdin:
        child = os.fork()
        if not child:
            return json.loads(line)
        os.write(1, b"%d\n" % child)
        status = os.waitpid(child, 0)[1]
        os.write(1, b"%d\n" % (-os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)))
    sys.exit()


def become(module, argv, environment, cwd, streams):
    for number, path in enumerate(streams):
        opened = os.open(path, os.O_RDWR)
        os.dup2(opened, number)
        os.close(opened)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    sys.argv = argv
    # Unlike a child of multiprocessing, it shuts the interpreter down, so a crash at that point still shows.
    sys.exit(importlib.import_module(module).main())


if __name__ == "__main__":
    del sys.path[0]  # railedge is found as its commands find it
    __spec__ = None  # so that a process which a command spawns finds this module by its path
    for name in sys.argv[1:]:
        importlib.import_module(name)
    if hasattr(gc, "freeze"):  # or else each child's first collection copies all the memory
        gc.freeze()
    become(**wait_for_a_command())

"""Long runs leave the GIL to other threads, and stop at Ctrl-C."""

import multiprocessing
import os
import signal
import sys
import time
from contextlib import contextmanager
from threading import Thread, main_thread

import numpy as np
import pytest

from ipujit import Job, Vertex, ptr, run, sanitize

SPIN = Vertex("spin", "worker", [ptr("flag")])
# If the signal is never heard, the test fails at this limit instead of hanging.
MAX_STEPS = 10**10


def call_native(function, *arguments, **options):
    return function(*arguments, **options)


@contextmanager
def interrupted():
    """Sends Ctrl-C once the main thread is in `call_native`, which only a thread that has the GIL can see."""

    def press_ctrl_c():
        while sys._current_frames()[main_thread().ident].f_code is not call_native.__code__:
            time.sleep(0.01)
        time.sleep(0.1)
        os.kill(os.getpid(), signal.SIGINT)

    # A process that was started in the background inherits an ignored SIGINT.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    thread = Thread(target=press_ctrl_c, daemon=True)
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        yield
    thread.join()
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("tiles", [1, 3])
def test_ctrl_c_stops_a_run(program, engine, tiles):
    job = Job(program, {"flag": np.uint32(1)}, [SPIN], tiles=tiles)
    with interrupted():
        call_native(run, job, engine=engine, max_steps=MAX_STEPS)


@pytest.mark.parametrize("tiles", [1, 3])
def test_ctrl_c_stops_the_sanitizer(program, tiles):
    job = Job(program, {"flag": np.uint32(1)}, [SPIN], tiles=tiles)
    with interrupted():
        call_native(sanitize, job, max_steps=MAX_STEPS)


@pytest.mark.parametrize("tiles", [1, 3])
def test_a_machine_works_again_after_ctrl_c(program, engine, tiles):
    machine = run(Job(program, {"flag": np.uint32(1)}, tiles=tiles), engine=engine, max_steps=MAX_STEPS)
    with interrupted():
        call_native(machine.launch, SPIN)
    assert machine.steps < MAX_STEPS
    machine["flag"] = 0
    machine.launch(SPIN)
    steps = machine.steps
    machine.launch(SPIN)
    assert machine.steps == steps + 4 * tiles


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_run_many_tiles(program, engine):
    job = Job(program, {"flag": np.uint32(0)}, [SPIN], tiles=4)
    run(job, engine=engine)
    child = multiprocessing.get_context("fork").Process(target=run, args=[job], kwargs={"engine": engine}, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0

import subprocess
import sys
import time

import numpy as np
import safetensors.numpy


def start(*arguments, before="", **options):
    """The command line in a new process, after some lines of Python."""
    code = f"{before}\nfrom mmnmt_tf.cli import main\nmain()"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], **pipes, **options)


def finish(process):
    try:
        stdout, stderr = process.communicate(timeout=300)
    finally:
        process.kill()
    assert "Traceback" not in stderr, stderr
    return process.returncode, stdout, stderr


def wait_until(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline, finish(process)
        time.sleep(0.01)


def assert_same_state(first, second, name="checkpoint.safetensors", tolerance=0):
    ours, theirs = (safetensors.numpy.load_file(run / name) for run in (first, second))
    assert ours.keys() == theirs.keys()
    for key in ours:
        np.testing.assert_allclose(ours[key], theirs[key], rtol=0, atol=tolerance, err_msg=key)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}

import os
import subprocess
import sys

from engines.cache import CacheEntry


def test_an_entry_depends_on_every_part_of_its_key():
    CacheEntry("thing", ".bin", "ab", b"c").write(b"content")
    assert CacheEntry("thing", ".bin", "ab", b"c").read() == b"content"
    assert CacheEntry("thing", ".bin", "a", b"bc").read() is None


def test_a_damaged_entry_is_not_returned():
    entry = CacheEntry("thing", ".bin", "damaged")
    entry.write(b"content")
    entry.path.write_bytes(b"C" + entry.path.read_bytes()[1:])
    assert entry.read() is None


def test_telemetry_is_off_before_onnx_runtime_loads():
    env = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    code = "import engines, os, sys; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], env=env).split() == [b"1", b"False"]

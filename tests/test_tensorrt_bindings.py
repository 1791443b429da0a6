"""The TensorRT stand-in against NVIDIA's own bindings, imported over empty libraries."""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.helpers import ROOT, conda_python, program, require
from tests.stand_ins.jetson import MODULES

DESCRIBE = """
import enum, inspect, json, sys
trt = __import__(sys.argv[1])
found = {}
for name, kind in vars(trt).items():
    if name[0] != "_" and not inspect.ismodule(kind):
        found[name] = None
        if inspect.isclass(kind):
            members = kind.__members__ if issubclass(kind, enum.Enum) else {n: getattr(kind, n) for n in dir(kind)}
            for member, value in members.items():
                if inspect.isfunction(value):
                    found[f"{name}.{member}"] = list(inspect.signature(value).parameters)[1:]
                elif member[0] != "_" or member == "__init__":
                    found[f"{name}.{member}"] = value.__doc__ if callable(value) else None
print(json.dumps(found))
"""
CONSTRUCTED = ("Logger", "OnnxParser", "Builder", "Runtime")


@pytest.fixture(scope="module")
def old_python(tmp_path_factory):
    """NVIDIA built these versions' bindings for no newer Python."""
    return conda_python("3.10", tmp_path_factory.mktemp("python") / "3.10")


def describe(python, module, **env):
    return json.loads(subprocess.check_output([python, "-c", DESCRIBE, module], env={**os.environ, **env}))


@pytest.mark.parametrize("package, version", [("tensorrt-bindings", "8.6.1"), ("tensorrt-cu12-bindings", "10.3.0")])
def test_the_stand_in_has_nothing_that_the_real_one_lacks(tmp_path, old_python, package, version):
    pip = [old_python, "-m", "pip", "install", "--no-deps", "--only-binary", ":all:", "--target", tmp_path]
    require(subprocess.run([*pip, f"{package}=={version}"]).returncode == 0, f"no {package} for this Python")
    binary = tmp_path / "tensorrt_bindings" / "tensorrt.so"
    elf = subprocess.check_output([program("readelf"), "--wide", "--dynamic", "--dyn-syms", binary], encoding="utf-8")
    symbols = set(re.findall(r"GLOBAL +DEFAULT +UND (?!_?Py)(\w+)$", elf, re.MULTILINE))
    for library in re.findall(r"\[(libnv.*)\]", elf):
        stubs = "".join(f"void {name}(void) {{}}\n" for name in symbols)
        subprocess.run(
            [program("cc"), "-shared", "-x", "c", "-o", tmp_path / library, "-"], input=stubs, encoding="utf-8"
        )

    real = describe(old_python, "tensorrt_bindings", PYTHONPATH=str(tmp_path), LD_LIBRARY_PATH=str(tmp_path))
    ours = describe(sys.executable, "tensorrt", PYTHONPATH=f"{MODULES}:{ROOT}", STAND_IN_BOARD=f"orin:{version}")
    compared = 0
    for name, parameters in ours.items():
        kind, _, member = name.partition(".")
        if member[:1] == "_" and not (member == "__init__" and kind in CONSTRUCTED):
            continue
        assert name in real
        if isinstance(parameters, list):
            overloads = re.findall(rf"{member}\((self.*)\) ->", real[name])
            names = [re.findall(r"(\w+): ", overload)[1 : 1 + len(parameters)] for overload in overloads]
            assert parameters in names, (name, names)
            compared += 1
    assert compared >= 20

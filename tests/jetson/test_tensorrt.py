from concurrent.futures import ThreadPoolExecutor

import pytest

from edge.input.demo import render_tile
from edge.inspector import Inspector
from engines.cache import CacheEntry
from engines.cuda import gpu as cuda_gpu
from engines.errors import EngineError
from tests.helpers import errors, json_lines, run, shared
from tests.stand_ins import gpu
from tests.stand_ins.jetson import BOARDS

SOUND, DAMAGED = render_tile("", 0), render_tile("damage", 2)


def labels(done):
    return [line["label"] for line in json_lines(done)]


@pytest.fixture(scope="module")
def cpu_labels():
    return labels(run("edge-infer", shared("data/rail-tiles/val"), "--json", "--precision", "fp32"))


@pytest.mark.parametrize("board", BOARDS)
def test_each_version_builds_once_and_gives_the_cpus_labels(new_jetson, tmp_path, board, cpu_labels):
    env = new_jetson(tmp_path, board).env
    built = run("edge-doctor", "--build-engine", env=env)
    precision = "fp16" if "nano" in board else "int8"
    assert f"Building the {precision} engine" in built.stderr and "warning" not in built.stderr
    done = run("edge-infer", shared("data/rail-tiles/val"), "--json", env=env)
    assert done.stderr.splitlines()[0] == f"starter: {precision} trunk on tensorrt, compiled forest"
    assert sum(a != b for a, b in zip(labels(done), cpu_labels)) <= (1 if "nano" in board else 4)


@pytest.mark.parametrize("board, faults", [(BOARDS[0], ""), (BOARDS[1], ""), (BOARDS[0], "needs-cudnn")])
def test_tensorrt_8_leaves_cudnn_unloaded_unless_the_build_needs_it(new_jetson, tmp_path, board, faults):
    done = run("edge-doctor", "--build-engine", env=new_jetson(tmp_path, board).with_faults(faults))
    engines = [path.read_bytes() for path in (tmp_path / "cache").glob("*.engine")]
    assert {b"with cuDNN" in engine for engine in engines} == {bool(faults)} and "warning" not in done.stderr


def test_an_upgrade_or_a_damaged_cache_builds_again(nano):
    def builds(**env):
        return "Building the fp16" in run("edge-infer", "--demo", env={**nano.env, **env}).stderr

    assert builds() and not builds()
    engine, *finders = sorted((nano.root / "cache").glob("*.engine"))
    assert len(finders) == 3
    engine.write_bytes(engine.read_bytes()[:-1000])
    assert builds()
    # Whole by its hash, but refused by TensorRT.
    entry = CacheEntry("other", ".engine")
    entry.write(b'["another board"]\n')
    engine.write_bytes(entry.path.read_bytes())
    assert builds() and not builds()
    assert builds(STAND_IN_BOARD="nano:8.2.3.0") and not builds()


@pytest.mark.parametrize("faults, used", [("inexact-int8", "fp16"), ("build-int8,inexact-fp16", "fp32")])
def test_a_failing_precision_gives_way_and_says_so(new_jetson, tmp_path, faults, used):
    env = new_jetson(tmp_path, BOARDS[-1]).with_faults(faults)
    done = run("edge-infer", "--demo", env=env)
    assert "warning: Not using int8 on tensorrt" in done.stderr and f"{used} trunk on tensorrt" in done.stderr
    again = run("edge-infer", "--demo", env=env)
    assert "Building" not in again.stderr and f"{used} trunk on tensorrt" in again.stderr


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"STAND_IN_FAULTS": "no-device"}, "no CUDA-capable device"),
        ({"STAND_IN_FAULTS": "parse"}, "No importer registered"),
        ({"STAND_IN_FAULTS": "idle"}, "not finite"),
        ({"STAND_IN_BOARD": "nano:8.0.1.6"}, "Flash JetPack 4.6.1"),
    ],
)
def test_a_jetson_never_drops_to_its_cpu_unasked(nano, change, cause):
    done = run("edge-infer", "--demo", "--json", env={**nano.env, **change}, code=1)
    (message,) = errors(done)
    assert done.stdout == "" and cause in message and "--backend cpu" in message
    assert "onnxruntime-cpu" in run("edge-infer", "--demo", "--backend", "cpu", env={**nano.env, **change}).stderr


def test_a_desktop_whose_gpu_fails_says_so_and_goes_on(nano):
    done = run("edge-infer", "--demo", env={**nano.with_faults("no-device"), "STAND_IN_ROOT": "/"})
    assert "warning: Not using int8 on tensorrt" in done.stderr and "int8 trunk on onnxruntime-cpu" in done.stderr


@pytest.fixture
def on_gpu(nano_in_process):
    with Inspector(backend="tensorrt") as inspector:
        yield inspector


def test_one_thread_owns_the_gpu_and_nothing_is_allocated_per_frame(on_gpu):
    frames = [SOUND, DAMAGED, DAMAGED] * 20
    expected = [on_gpu.inspect(frame) for frame in frames]
    del gpu.calls[:]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(on_gpu.inspect, frames)) == expected
    assert {name for name, _ in gpu.calls} == {"launch", "execute", "record", "synchronize"}
    assert len({thread for _, thread in gpu.calls}) == 1


@pytest.mark.parametrize("fault", ["refuse", "launch-failure", "hang"])
def test_a_failed_call_is_an_error_from_then_on(on_gpu, monkeypatch, fault):
    assert on_gpu.inspect(SOUND).outcome == "healthy"
    monkeypatch.setattr(cuda_gpu, "ANSWER_S", 0.2)
    for faults in (fault, ""):
        monkeypatch.setenv("STAND_IN_FAULTS", faults)
        with pytest.raises(EngineError, match="The GPU failed"):
            on_gpu.inspect(DAMAGED)


def test_a_trunk_that_silently_does_nothing_leaves_no_stale_verdict(on_gpu, monkeypatch):
    assert [on_gpu.inspect(SOUND).outcome for _ in range(2)] == ["healthy"] * 2
    monkeypatch.setenv("STAND_IN_FAULTS", "idle")
    assert on_gpu.inspect(DAMAGED).outcome == "unusable"


def test_a_program_that_never_closes_its_inspector_exits_cleanly(nano):
    code = "from edge.inspector import Inspector; print(Inspector().engine.backend)"
    assert run("python", "-c", code, env=nano.env).stdout == "tensorrt\n"

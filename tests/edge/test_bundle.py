import hashlib
import io
import json

import numpy as np
import pytest

from edge.inspector import Inspector
from edge.model.bundle import STARTER, Bundle, BundleError
from engines.errors import RailedgeError
from tests.helpers import errors, json_lines, run


def edit_manifest(folder, edit):
    manifest = json.loads((folder / "manifest.json").read_text())
    edit(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def replace_with_hash(folder, name, content):
    (folder / name).write_bytes(content)
    edit_manifest(folder, lambda manifest: manifest["sha256"].update({name: hashlib.sha256(content).hexdigest()}))


def test_the_starter_is_small_and_holds_no_real_picture():
    assert sum(path.stat().st_size for path in STARTER.iterdir()) <= 8_000_000
    about = Bundle().manifest.about
    assert about["reference_tiles"] == "rendered" and about["gflop"] <= 0.5


@pytest.mark.parametrize("name", [*sorted(Bundle().manifest.sha256), "manifest.json"])
@pytest.mark.parametrize("fault", ["missing", "cut"])
def test_each_missing_or_cut_file_is_named(bundle_copy, name, fault):
    path = bundle_copy / name
    path.unlink() if fault == "missing" else path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(BundleError, match=name):
        Bundle(bundle_copy)


@pytest.mark.parametrize(
    "edit, cause",
    [
        (lambda m: m.update(format=99), "Upgrade railedge"),
        (lambda m: m.pop("classes"), "'classes' is missing"),
        (lambda m: m["classes"].pop(), "disagree"),
        (lambda m: m["classes"][0].update(role="fine"), "role"),
        (lambda m: m["sha256"].update({"../secret": ""}), "out of its folder"),
        (lambda m: m["trunks"].update(fp32="/etc/hosts"), "no hash"),
        (lambda m: m["thresholds"].update(novelty=float("nan")), "finite"),
        (lambda m: m["input"].update(std=[0]), "positive"),
        (lambda m: m["input"].update(mean=[-0.9]), "features are off"),
    ],
)
def test_a_wrong_manifest_is_refused(bundle_copy, edit, cause):
    edit_manifest(bundle_copy, edit)
    with pytest.raises(RailedgeError, match=cause):
        Inspector(bundle_copy)


def test_nothing_is_unpickled(bundle_copy):
    packed = io.BytesIO()
    np.savez(packed, roots=np.array([{}], object))
    replace_with_hash(bundle_copy, "forest.npz", packed.getvalue())
    with pytest.raises(BundleError, match="allow_pickle"):
        Bundle(bundle_copy)


def test_the_c_in_a_bundle_is_never_compiled(bundle_copy, tmp_path):
    (bundle_copy / "forest.c").write_text("#error compiled")
    done = run("edge-infer", "--demo", "--model", bundle_copy, env={"RAILEDGE_CACHE": str(tmp_path / "cache")})
    assert "compiled forest" in done.stderr


def test_a_failing_precision_gives_way_and_says_so(bundle_copy):
    replace_with_hash(bundle_copy, "trunk.int8.onnx", b"not a graph")
    done = run("edge-infer", "--demo", "--json", "--model", bundle_copy)
    assert "warning: Not using" in done.stderr and "fp32 trunk" in done.stderr
    assert len(json_lines(done)) == 12


def test_a_damaged_bundle_gets_one_line(bundle_copy):
    (bundle_copy / "forest.npz").write_bytes(b"")
    done = run("edge-infer", "--demo", "--json", "--model", bundle_copy, code=1)
    assert done.stdout == "" and done.stderr.splitlines() == errors(done)
    assert len(errors(done)) == 1 and "forest.npz does not match its hash. Copy it again" in done.stderr

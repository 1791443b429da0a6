"""Several bundles on the stand-in for a Nano's GPU."""

import pytest

import railedge
from engines.cuda import gpu, kernel
from tests.edge.test_several import stored_bundles
from tests.edge.track import HEIGHT, WIDTH, view, write_run


@pytest.mark.parametrize("second, task, widest", [("rail", "rail-2", 900), ("whole", "whole", WIDTH)])
def test_bundles_share_one_context_and_one_copy(nano_in_process, second, task, widest, tmp_path, monkeypatch):
    film = write_run(tmp_path / "a.avi", (view([".D.."], top) for top in (0, 100)))
    bundle, rail = stored_bundles(tmp_path)[second], [(320, 0, 384, HEIGHT)]
    copies, contexts = [], []
    copy_to, open_gpu = kernel.Upload.copy_to, gpu.Gpu.__init__
    monkeypatch.setattr(kernel.Upload, "copy_to", lambda self, memory: copies.append(self) or copy_to(self, memory))
    monkeypatch.setattr(gpu.Gpu, "__init__", lambda self, driver: contexts.append(self) or open_gpu(self, driver))

    def tiles(key, models, rois):
        class Lines(railedge.Sink):
            def add(self, result):
                found.extend(result.to_json()[key])

        found, options = [], {"backend": "tensorrt", "precision": "fp32", "sinks": [Lines()]}
        railedge.survey(film, out=tmp_path / f"survey-{key}", model=models, rois=rois, **options)
        return found

    beside_the_starter = tiles(task, ["starter", bundle], rail)
    widths = [each.box.width for each in copies if each.picture.size == (WIDTH, HEIGHT)]
    assert len(contexts) == 1 and len(widths) == 2 and max(widths) <= widest
    assert beside_the_starter and beside_the_starter == tiles("tiles", bundle, rail if second == "rail" else ())

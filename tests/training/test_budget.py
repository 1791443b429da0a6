import json
import random

import cv2
import numpy as np
import pytest
import safetensors.torch

from tests.helpers import run
from training.budget import fitted_size, within_budget
from training.plan import TrainingPlan
from training.trunks import build_trunk, input_spec


def plan(arch="resnet18", size=(224, 224), **chosen):
    return TrainingPlan.of(arch, input_spec(arch, size, grey=False), **chosen)


@pytest.mark.parametrize(
    "sizes, fitted",
    [([(4000, 3000)], (224, 224)), ([(150, 150), (150, 150), (900, 900)], (160, 160)), ([(40, 600)], (128, 224))],
)
def test_the_input_follows_the_photos_size(sizes, fitted):
    assert fitted_size("resnet18", "railedge", sizes) == fitted
    assert fitted_size("resnet18", "study", sizes) is fitted_size("rail-s", "railedge", sizes) is None


def test_the_work_is_bounded_up_to_a_thousand_photos_and_grows_linearly_after():
    chance = random.Random(0)
    for _ in range(300):
        photos, size = round(10 ** chance.uniform(0.5, 5)), (chance.randrange(128, 225), chance.randrange(128, 225))
        fitted = within_budget(plan(size=size), photos, photos)
        views = photos * size[0] * size[1] / 224**2 / max(1, photos / 800)
        assert fitted.epochs * views <= 5600 and fitted.recipe.forest_copies * views <= 2400
        assert 7 <= fitted.epochs <= 30 and fitted.recipe.forest_leaf >= 5


def test_rail_keeps_its_epochs_until_its_frames_give_too_many_tiles():
    rail = plan("rail-s", (96, 96))
    assert within_budget(rail, 900, 900) == rail
    assert within_budget(rail, 800, 8000).epochs == 10


@pytest.mark.parametrize("chosen", [{"epochs": 20}, {"preset": "vgg16-rf"}, {"arch": "resnet34"}, {"frozen": True}])
def test_what_the_user_chose_is_kept(chosen):
    assert within_budget(plan(**chosen), 800, 800) == plan(**chosen)


def test_with_no_epochs_given_only_the_later_layers_learn(tmp_path):
    noise = np.random.default_rng(0)
    for number in range(20):
        picture = cv2.resize(noise.integers(90, 160, (8, 8, 3), np.uint8), (96, 96))
        cv2.circle(picture, noise.integers(30, 66, 2).tolist(), 25 * (number % 2), (20, 60, 160), -1)
        folder = tmp_path / "data" / ("fasteners-rusty" if number % 2 else "fasteners-normal")
        folder.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / f"{number}.jpg"), picture)
    run("edge-train", tmp_path / "data", "--out", tmp_path / "run", "--size", 32)
    described = json.loads((tmp_path / "run/run.json").read_text())
    assert [each["role"] for each in described["classes"]] == ["healthy", "defect"]
    assert len(described["about"]["history"]) == 30 and described["about"]["scores"]["macro_f1"] == 1
    tuned = safetensors.torch.load_file(tmp_path / "run/trunk.safetensors")
    published = build_trunk("resnet18", input_spec("resnet18", None, grey=False), pretrained=True).state_dict()
    kept = {name.split(".")[3] for name in tuned if name.endswith("bn2.bias") and tuned[name].equal(published[name])}
    assert kept == {"layer1", "layer2"}

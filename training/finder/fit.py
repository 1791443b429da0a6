"""This module trains the finder's networks one after another, and stores them."""

import io
import itertools
import logging
import math
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from edge.input.rendering.rail import head_surface
from edge.input.rendering.run import RenderedRun
from edge.input.rendering.texture import Random
from edge.vision.network_files import StoredNetwork
from edge.vision.network_shapes import CLOSE_UP, FOLLOW, SEARCH, NetworkShape
from engines.base import FEATURES_NAME, INPUT_NAME
from engines.onnx_runtime import OnnxRuntimeEngine
from engines.preprocess import normalise
from training.finder.decoys import with_decoys
from training.finder.examples import IGNORED, Example, close_up_example, follow_example, search_example
from training.finder.made_scenes import SIDE, made_scene
from training.finder.networks import CloseUpNetwork, FollowNetwork, SearchNetwork
from training.finder.real_scenes import RealScenes, read_real_scenes
from training.finder.scene import RailLabel, Scene
from training.process_group import ProcessGroup

log = logging.getLogger(__name__)

_LEARNING_RATE, _WEIGHT_DECAY = 5e-3, 0.03
_OPSET = 13
_REFERENCE_HEAD_PX = 60
_MADE_SCENES, _REFERENCE_TILES, _LEAST_STEPS = 30_000, 2, 20


def _grid_loss(outputs: Tensor, answers: Tensor) -> Tensor:
    """Return a loss in which each example's rails count alike, however many cells they cover."""
    is_rail, tolerance = answers[:, 0], answers[:, -1:]
    on = (is_rail == 1).float()
    shares = on / (on.sum((1, 2), keepdim=True) + 4)
    shares = shares / shares.sum().clamp(min=1)
    errors = functional.binary_cross_entropy_with_logits(outputs[:, 0], on, reduction="none")
    # One wrong line spoils a picture, so the worst cells off the rails count more than the rest.
    worst_off = (errors * (is_rail == 0)).flatten(1).topk(on.shape[1]).values
    presence = 4 * (errors * (is_rail != IGNORED)).mean() + 0.5 * (errors * shares).sum() + 0.7 * worst_off.mean()
    misses = ((outputs[:, 1:] - answers[:, 1:-1]).abs() - tolerance * 0.7).clamp(min=0)
    return (
        presence
        + (
            functional.smooth_l1_loss(misses, torch.zeros_like(misses), reduction="none", beta=0.05).sum(1) * shares
        ).sum()
    )


def _class_loss(outputs: Tensor, answers: Tensor) -> Tensor:
    return functional.cross_entropy(outputs.flatten(1), answers)


class Course(NamedTuple):
    """A course says how one network is trained."""

    shape: NetworkShape
    network: Callable[[], nn.Module]
    example: Callable[[Random, Scene], Example | None]
    loss: Callable[[Tensor, Tensor], Tensor]
    steps: int
    batch: int
    shares: tuple[float, float, float, float]  # of made, trolley, line-scan and bare ground scenes


COURSES = (
    Course(CLOSE_UP, CloseUpNetwork, close_up_example, _class_loss, 16_000, 64, (0.66, 0.1, 0.17, 0.07)),
    Course(SEARCH, SearchNetwork, search_example, _grid_loss, 24_000, 24, (0.81, 0.08, 0.03, 0.08)),
    Course(FOLLOW, FollowNetwork, follow_example, _grid_loss, 32_000, 32, (0.81, 0.08, 0.04, 0.07)),
)


def _batch(course: Course, random: Random, made: list[Scene], real: RealScenes) -> tuple[Tensor, Tensor]:
    examples: list[Example] = []
    while len(examples) < course.batch:
        scenes = (made, *real)[np.searchsorted(np.cumsum(course.shares), random.rand() * 0.999)]
        example = course.example(random, scenes[random.randint(len(scenes))])
        examples += [example] if example else []
    tiles, answers = (torch.from_numpy(np.stack(each)) for each in zip(*examples))
    return tiles[:, None].float() / 255, answers


def fit(course: Course, made: list[Scene], real: RealScenes, seed: int, bfloat16: bool) -> nn.Module:
    torch.manual_seed(seed)
    random, network = Random(seed), course.network().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, total_steps=course.steps, pct_start=0.1)
    start, losses = time.monotonic(), []
    for step in range(1, course.steps + 1):
        tiles, answers = _batch(course, random, made, real)
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            outputs = network(tiles)
        loss = course.loss(outputs.float(), answers)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 3.0)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % max(1, course.steps // 20) == 0:
            log.info(
                "%s: step %d of %d, loss %.3f, %.0f s.",
                course.shape.name,
                step,
                course.steps,
                np.mean(losses),
                time.monotonic() - start,
            )
            losses.clear()
    return network.eval()


def _rendered_only() -> Iterator[Scene]:
    """Yield scenes that hold nobody's photographs, since the reference tiles are published."""
    for seed in itertools.count():
        run = RenderedRun(seed, (SIDE, SIDE), [head_surface(Random(seed), SIDE, _REFERENCE_HEAD_PX)], [SIDE / 2])
        points = np.linspace((SIDE / 2, 0), (SIDE / 2, SIDE), 32)
        rail = RailLabel(points, np.full(len(points), _REFERENCE_HEAD_PX), np.ones(len(points), bool))
        yield Scene(cv2.cvtColor(run.frame(0), cv2.COLOR_BGR2GRAY), (rail,), _REFERENCE_HEAD_PX)


def _stored(course: Course, network: nn.Module) -> StoredNetwork:
    """Export the network in the form of a trunk, whose features are its outputs, so that every engine can run it."""
    flat, shape, graph = nn.Sequential(network, nn.Flatten()).eval(), course.shape, io.BytesIO()
    examples = filter(None, (course.example(Random(seed), scene) for seed, scene in enumerate(_rendered_only())))
    tiles = np.stack([tile for tile, _ in itertools.islice(examples, _REFERENCE_TILES)])[..., None]
    inputs = torch.from_numpy(normalise(tiles, shape.input))
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # only the older exporter writes opset 13, and it says so at each call
        torch.onnx.export(
            flat,
            (inputs,),
            graph,  # type: ignore[arg-type]
            input_names=[INPUT_NAME],
            output_names=[FEATURES_NAME],
            dynamic_axes={INPUT_NAME: {0: "batch"}, FEATURES_NAME: {0: "batch"}},
            opset_version=_OPSET,
            dynamo=False,
        )
        return StoredNetwork(graph.getvalue(), tiles, flat(inputs).numpy())


def train_finder(data: Path, out: Path, share: float, seed: int) -> None:
    """Train the three networks for a `share` of their full courses, and write them to the folder `out`."""
    out.mkdir(parents=True, exist_ok=True)
    # One thread gives the same networks whatever the number of cores, and they are too small to gain from more.
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    real, bfloat16 = read_real_scenes(data), ProcessGroup("cpu").has_bfloat16
    seeds = range(seed * _MADE_SCENES, seed * _MADE_SCENES + math.ceil(share * _MADE_SCENES))
    made = [made_scene(each, real) for each in tqdm(seeds, "rendering", unit="scene")]
    for course in COURSES:
        network = fit(course._replace(steps=max(_LEAST_STEPS, round(share * course.steps))), made, real, seed, bfloat16)
        stored = _stored(course, network)
        stored.save(course.shape, out)
        if course.shape is SEARCH:
            search = OnnxRuntimeEngine(stored.graph, SEARCH.input, "fp32")
            made, real = with_decoys(made, search), RealScenes(*(with_decoys(each, search) for each in real))

"""This module reads a bundle. A bundle is data: nothing in it is unpickled, compiled or executed."""

import hashlib
import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Dict, Iterable, Iterator, NamedTuple, Union

import numpy as np

from edge.model.heads import head_class
from edge.model.manifest import Manifest, NewerFormatError
from edge.model.novelty import Novelty
from edge.model.strip_map.pooling import map_width, tile_rows
from engines.errors import RailedgeError, brief

STARTER = Path(__file__).parent.parent / "starter"
MANIFEST_FILE = "manifest.json"
NOVELTY_FILE = "novelty.npz"
REFERENCE_FILE = "reference.npz"
CARD_FILE = "MODEL_CARD.md"
MAX_UNPACKED_BYTES, MAX_TRUNK_BYTES, _MAX_MANIFEST_BYTES = 200_000_000, 2_000_000_000, 10_000_000

_DAMAGE = (
    *(OSError, EOFError, ValueError, TypeError, AttributeError, OverflowError, MemoryError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error),
)


class BundleError(RailedgeError):
    """A bundle is missing, damaged or of a newer format."""


class Reference(NamedTuple):
    """The reference is a few tiles with their FP32 results, which every engine has to reproduce."""

    tiles: np.ndarray
    features: np.ndarray
    probabilities: np.ndarray


class Bundle:
    """A bundle is a deployable model, the starter by default.

    It is checked in full as it is opened, and raises BundleError if it is not sound. It holds no file open, and threads
    may share it.
    """

    def __init__(self, folder: Union[str, Path, None] = None) -> None:
        self.folder = STARTER if folder is None else Path(folder)
        if not (self.folder / MANIFEST_FILE).is_file():
            raise BundleError(self._not_a_bundle())
        try:
            text = self._file(MANIFEST_FILE, _MAX_MANIFEST_BYTES).read_text(encoding="utf-8-sig")
            self.manifest = Manifest.from_json(json.loads(text))
            head = head_class(self.manifest.head)
            for name in sorted(self.manifest.sha256.keys() - {head.file_name, NOVELTY_FILE, REFERENCE_FILE}):
                self._check_hash(name, self._blocks(name))  # the others are checked as they are read
            self.head = head.load(self.arrays(head.file_name), self.manifest.features, self.manifest.vote)
            self.novelty = Novelty.from_arrays(self.arrays(NOVELTY_FILE))
            self.reference = Reference(**self.arrays(REFERENCE_FILE))
            self._check_shapes()
        except NewerFormatError as error:
            raise BundleError(f"Cannot open the bundle {self.folder}: {error}. Upgrade railedge.") from error
        except json.JSONDecodeError as error:
            raise self._damaged(f"{MANIFEST_FILE} is not valid JSON ({error})") from error
        except KeyError as error:
            raise self._damaged(f"the entry {error} is missing") from error
        except _DAMAGE as error:
            raise self._damaged(brief(error)) from error

    def trunk(self, kind: str) -> bytes:
        """Read the ONNX graph of one of the kinds in `manifest.trunks`."""
        return self._read(self.manifest.trunks[kind], MAX_TRUNK_BYTES)

    def head_rows(self, outputs: np.ndarray) -> np.ndarray:
        """Return what the head takes for each tile, given the trunk's outputs. Those of a strip are pooled first."""
        return tile_rows(outputs, self.manifest.input) if self.manifest.input.is_strip else outputs

    def _file(self, name: str, limit: int) -> Path:
        path = self.folder / name
        if not path.is_file():
            raise self._damaged(f"{name} is missing")
        if path.stat().st_size > limit:
            raise self._damaged(f"{name} is past the limit of {limit // 10**6} MB")
        return path

    def _blocks(self, name: str) -> Iterator[bytes]:
        with self._file(name, MAX_TRUNK_BYTES).open("rb") as file:
            yield from iter(lambda: file.read(1 << 20), b"")

    def _check_hash(self, name: str, blocks: Iterable[bytes]) -> None:
        digest = hashlib.sha256()
        for block in blocks:
            digest.update(block)
        if digest.hexdigest() != self.manifest.sha256[name]:
            raise self._damaged(f"{name} does not match its hash")

    def _read(self, name: str, limit: int) -> bytes:
        content = self._file(name, limit).read_bytes()
        self._check_hash(name, [content])
        return content

    def arrays(self, name: str) -> Dict[str, np.ndarray]:
        """Read one of its archives, checked against its hash."""
        with np.load(io.BytesIO(self._read(name, MAX_UNPACKED_BYTES)), allow_pickle=False) as archive:
            if sum(entry.file_size for entry in archive.zip.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"{name} unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB")
            return dict(archive)

    def _check_shapes(self) -> None:
        manifest, count = self.manifest, len(self.reference.tiles)
        classes, spec = len(manifest.classes), manifest.input
        outputs = map_width(manifest.features, spec) if spec.is_strip else manifest.features
        if not (
            count > 0
            and self.head.classes == classes == len(self.novelty.centres)
            and self.reference.tiles.dtype == np.uint8
            and self.reference.tiles.shape == (count, *manifest.input.tile_shape)
            and self.reference.features.shape == (count, outputs)
            and self.reference.probabilities.shape == (count, classes)
            and self.novelty.centres.ndim == 2
            and self.novelty.ood_boundary.shape in ((0,), (manifest.features + 1,))
            and self.novelty.whitening.shape == (manifest.features, self.novelty.centres.shape[1])
        ):
            raise ValueError("its manifest and its arrays disagree on classes, features or input size")

    def _not_a_bundle(self) -> str:
        if (self.folder / "run.json").is_file():
            return f"{self.folder} is a training run. Make a bundle of it: edge-export {self.folder} --out BUNDLE"
        cause = f"it holds no {MANIFEST_FILE}" if self.folder.exists() else "it does not exist"
        return f"{self.folder} is not a bundle: {cause}. Give the folder that edge-export wrote."

    def _damaged(self, cause: str) -> BundleError:
        remedy = "Reinstall railedge" if self.folder == STARTER else "Copy it again, or export it again"
        return BundleError(f"The bundle {self.folder} is damaged: {cause}. {remedy}.")

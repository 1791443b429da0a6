"""Reading a bundle. A bundle is data: nothing in it is unpickled, compiled or executed."""

import hashlib
import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Dict, Iterable, Iterator, NamedTuple, Union

import numpy as np

from edge.model.dense import DenseHead
from edge.model.forest.predictors import Head, load_forest
from edge.model.forest.tables import ForestTables
from edge.model.manifest import DENSE, Manifest, NewerFormatError
from edge.model.novelty import Novelty
from engines.errors import RailedgeError, brief

STARTER = Path(__file__).parent.parent / "starter"
MANIFEST_FILE = "manifest.json"
FOREST_FILE = "forest.npz"
DENSE_FILE = "dense.npz"
NOVELTY_FILE = "novelty.npz"
REFERENCE_FILE = "reference.npz"
MAX_UNPACKED_BYTES, MAX_TRUNK_BYTES, _MAX_MANIFEST_BYTES = 200_000_000, 2_000_000_000, 10_000_000

_DAMAGE = (
    *(OSError, EOFError, ValueError, TypeError, AttributeError, OverflowError, MemoryError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error),
)


class BundleError(RailedgeError):
    pass


class Reference(NamedTuple):
    """A few tiles with their FP32 results, which every engine has to reproduce."""

    tiles: np.ndarray
    features: np.ndarray
    probabilities: np.ndarray


class Bundle:
    """Checked in full when it is opened."""

    def __init__(self, folder: Union[str, Path, None] = None) -> None:
        self.folder = STARTER if folder is None else Path(folder)
        if not (self.folder / MANIFEST_FILE).is_file():
            raise BundleError(self._not_a_bundle())
        try:
            text = self._file(MANIFEST_FILE, _MAX_MANIFEST_BYTES).read_text(encoding="utf-8-sig")
            self.manifest = Manifest.from_json(json.loads(text))
            for trunk in self.manifest.trunks.values():
                self._check_hash(trunk, self._blocks(trunk))
            self.head = self._head()
            self.novelty = Novelty(**self._arrays(NOVELTY_FILE))
            self.reference = Reference(**self._arrays(REFERENCE_FILE))
            self._check_shapes()
        except NewerFormatError as error:
            raise BundleError(f"Cannot open the bundle {self.folder}: {error}. Upgrade railedge.") from error
        except json.JSONDecodeError as error:
            raise self._damaged(f"{MANIFEST_FILE} is not valid JSON ({error})") from error
        except KeyError as error:
            raise self._damaged(f"the entry {error} is missing") from error
        except _DAMAGE as error:
            raise self._damaged(brief(error)) from error

    def _head(self) -> Union[ForestTables, DenseHead]:
        manifest = self.manifest
        if manifest.head == DENSE:
            return DenseHead(self._arrays(DENSE_FILE), manifest.features)
        return ForestTables.checked(self._arrays(FOREST_FILE), manifest.features).voting(manifest.vote)

    def load_head(self) -> Head:
        """A forest is compiled, if it is not in the cache."""
        return self.head if isinstance(self.head, DenseHead) else load_forest(self.head)

    def trunk(self, kind: str) -> bytes:
        """The ONNX graph of one of the kinds in `manifest.trunks`."""
        return self._read(self.manifest.trunks[kind], MAX_TRUNK_BYTES)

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

    def _arrays(self, name: str) -> Dict[str, np.ndarray]:
        with np.load(io.BytesIO(self._read(name, MAX_UNPACKED_BYTES)), allow_pickle=False) as archive:
            if sum(entry.file_size for entry in archive.zip.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"{name} unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB")
            return dict(archive)

    def _check_shapes(self) -> None:
        manifest, count = self.manifest, len(self.reference.tiles)
        classes = len(manifest.classes)
        if not (
            count > 0
            and self.head.classes == classes == len(self.novelty.centres)
            and self.reference.tiles.dtype == np.uint8
            and self.reference.tiles.shape == (count, *manifest.input.tile_shape)
            and self.reference.features.shape == (count, manifest.features)
            and self.reference.probabilities.shape == (count, classes)
            and self.novelty.centres.ndim == 2
            and self.novelty.outsider.shape in ((0,), (manifest.features + 1,))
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

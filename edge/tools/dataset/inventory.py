"""This module lists the files of a labelled set once, and answers what every label format asks about its photos."""

import collections
import logging
import os
import re
from typing import Dict, Iterable, List, Mapping, Optional, Set

from edge.core.classes import class_key
from edge.core.text import read_text
from edge.input.files import VIDEO_SUFFIXES, is_hidden, suffix
from edge.tools.dataset.folders import pictures_below
from edge.tools.dataset.sample import (
    TEST,
    TRAIN,
    UNLABELLED,
    UNSPLIT,
    VAL,
    LabelledFile,
    Splits,
    is_unlabelled,
    split_among,
    split_named,
)

log = logging.getLogger(__name__)

_NO_CLASS_FOLDER = re.compile(r"(jpeg|png|raw)?(images?|imgs?|photos?|pictures?|pics|frames)|data(set)?|default|export")


def stem(path: str) -> str:
    """Return a file's name without its folder and ending, in lower case. The path may be from another system."""
    return os.path.splitext(re.split(r"[\\/]", path)[-1])[0].lower()


class Inventory:
    """An inventory holds the paths of the photos and the other files below a set's folder."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.photos = [path for path in pictures_below(root) if suffix(path) not in VIDEO_SUFFIXES]
        self._files: Dict[str, List[str]] = collections.defaultdict(list)
        visited = set()
        for folder, folders, names in os.walk(root, followlinks=True):
            if os.path.realpath(folder) in visited:  # a link back to a folder already seen
                folders[:] = names[:] = []
            visited.add(os.path.realpath(folder))
            folders[:] = sorted(name for name in folders if not is_hidden(name))
            for name in sorted(name for name in names if not is_hidden(name)):
                self._files[suffix(name)].append(os.path.join(folder, name))
        self.keep_only(self.photos)

    def keep_only(self, photos: List[str]) -> None:
        """Forget the other pictures, which have turned out to be masks."""
        self.photos = photos
        self._by_stem: Dict[str, List[str]] = collections.defaultdict(list)
        for path in self.photos:
            self._by_stem[stem(path)].append(path)

    def files(self, *suffixes: str) -> List[str]:
        return [path for each in suffixes for path in self._files.get(each, ()) if os.path.isfile(path)]

    def folders_of(self, path: str) -> List[str]:
        """Return the names of the folders between the root and a file."""
        prefix = os.path.join(self.root, "")
        return (path[len(prefix) :] if path.startswith(prefix) else os.path.relpath(path, prefix)).split(os.sep)[:-1]

    def photos_with_stem(self, name: str) -> List[str]:
        return self._by_stem.get(name, [])

    def has_photo_for(self, path: str) -> bool:
        """Tell whether a file is named like a photo, so that a damaged label file is not taken for something else."""
        return stem(path) in self._by_stem

    def nearest(self, candidates: List[str], path: str) -> List[str]:
        """Return the candidates that lie beside `path`, or else those whose folders are named most like its own."""
        beside = [each for each in candidates if os.path.dirname(each) == os.path.dirname(path)]
        if beside or len(candidates) < 2:
            return beside or candidates
        words = self._folder_words(path)
        shared = [len(words & self._folder_words(each)) for each in candidates]
        return [each for each, count in zip(candidates, shared) if count == max(shared)]

    def _folder_words(self, path: str) -> Set[str]:
        words = (word for folder in self.folders_of(path) for word in [folder, *re.split(r"[\W_]", folder)])
        return {split_named(word) or word.lower() for word in words}

    def photo_named(self, written: str, label_file: str) -> str:
        """Return the photo that a label file names. Raise ValueError if it may be either of two.

        Tools differ on where a name starts from, so the photo is found by its end. The path of one that is not there
        is returned all the same, so that it is reported as unreadable later.
        """
        written = written.replace("\\", "/")
        name, plain = written.rpartition("/")[2].lower(), os.path.join(os.path.dirname(label_file), written)
        found = self.photos_with_stem(stem(name)) if name not in self._by_stem else self._by_stem[name]
        split = self.split_of_label_file(label_file)
        for fits in (
            lambda path: os.path.basename(path).lower() == name,
            lambda path: os.path.normpath(path) == os.path.normpath(plain),
            lambda path: path.replace(os.sep, "/").endswith("/" + written),
            lambda path: split_among(reversed(self.folders_of(path))) == split,
        ):
            found = list(filter(fits, found)) or found
        found = self.nearest(found, label_file)
        if len(found) > 1:
            raise ValueError(f"{written} may be {found[0]} or {found[1]}")
        return found[0] if found else os.path.normpath(plain)

    def photo_of_sidecar(self, label_file: str, written: Optional[str]) -> str:
        """Return the photo of a file that labels only one. Its own name goes first, since `written` is often stale."""
        if written and (stem(written) == stem(label_file) or not self.photos_with_stem(stem(label_file))):
            return self.photo_named(written, label_file)
        return self.photo_named(os.path.splitext(os.path.basename(label_file))[0], label_file)

    def split_of_label_file(self, path: str) -> str:
        return split_among(reversed(re.split(r"[\W_]", os.path.relpath(path, self.root))))

    def folder_classes(self, photos: Iterable[str]) -> Dict[str, str]:
        """Return each photo's class folder, or nothing if the folders are no classes, like `run1` and `run2`."""
        classes = {}
        for photo in photos:
            folders = (name for name in self.folders_of(photo) if not split_named(name))
            classes[photo] = next((name for name in folders if not _NO_CLASS_FOLDER.fullmatch(class_key(name))), "")
        kinds = {re.sub(r"[\W\d_]", "", name.lower()) for name in classes.values() if not is_unlabelled(name)}
        return {photo: name for photo, name in classes.items() if name} if len(kinds - {""}) > 1 else {}

    def with_the_rest(
        self, labelled: List[LabelledFile], photos: Iterable[str], known_splits: Optional[Mapping[str, str]] = None
    ) -> Splits:
        """Split the labelled photos, and those of `photos` that no label file mentions.

        Such a photo takes the class of its folder. Failing that it is sound track, since many tools save nothing for
        a photo with no mark, unless its folder or its whole split says that it was never labelled.
        """
        photos, known = list(photos), {each.path for each in labelled}
        split_of, classes = {**self._splits([*known, *photos]), **(known_splits or {})}, self.folder_classes(photos)
        labelled_splits = {split_of[path] for path in known}
        rest = []
        for photo in (photo for photo in photos if photo not in known):
            label = classes.get(photo)
            if any(map(is_unlabelled, self.folders_of(photo))) or not (label or split_of[photo] in labelled_splits):
                label = UNLABELLED
            rest.append(LabelledFile(photo, os.path.basename(photo), label))
        warn_of_no_label_file([each.path for each in rest if each.label is None])
        by_folder = [each for each in rest if each.label not in (None, UNLABELLED)]
        if by_folder:
            message = "%d photos have no label file, and take their folder as their class: %s, ..."
            log.warning(message, len(by_folder), by_folder[0].path)
        splits: Splits = {}
        for each in (*labelled, *rest):
            splits.setdefault(split_of[each.path], []).append(each)
        return splits

    def _splits(self, photos: List[str]) -> Dict[str, str]:
        """Return each photo's split, by its folders or else by Pascal VOC's lists in ImageSets."""
        lists = [path for path in self.files(".txt") if "imagesets" in self._folder_words(path)]
        listed = {}
        for name in ("trainval", TRAIN, "valid", "validation", VAL, TEST):  # a later list overrules an earlier one
            for path in (path for path in lists if stem(path) == name):
                for line in map(str.strip, read_text(path).lower().splitlines()):
                    listed[line] = listed[stem(line)] = split_among([name])
        by_folder = {photo: split_among(self.folders_of(photo)) for photo in photos}
        return {path: listed.get(stem(path), split) if split == UNSPLIT else split for path, split in by_folder.items()}


def warn_of_no_label_file(photos: List[str]) -> None:
    if photos:
        log.warning("%d photos have no label file, and count as sound track: %s, ...", len(photos), photos[0])

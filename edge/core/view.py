"""This module defines what a picture shows: its rails, and the tiles along them that are to be judged."""

from typing import Any, Dict, List, NamedTuple, Optional, Tuple

from engines.patch import Patch, Point

NO_RAIL, TOO_NARROW, AT_THE_EDGE = "no rail", "rail too narrow", "rail at the edge"  # why nothing can be judged
MOST_STEP = 0.75  # from one tile to the next; a longer step passes over rail that is hidden
TILE_PARTS = 4  # along the rail; a survey weighs its evidence in cells of this length


class Rail(NamedTuple):
    """A rail is a rail head in one picture. For a model of whole pictures it is only a region, and has no `points`."""

    number: int  # stays with the rail from frame to frame
    tiles: Tuple[Patch, ...] = ()  # in order along the rail
    starts: Tuple[float, ...] = (0.0,)  # where each tile begins, in tile lengths from the edge of the view
    points: Tuple[Point, ...] = ()  # on the centre line, in the picture's pixels
    width: float = 0.0  # of the head, in pixels
    across: float = 0.0  # its place across the picture, in pixels, which orders the rails from side to side

    @property
    def tiles_long(self) -> float:
        """Gives the length from the start of the first tile to the end of the last."""
        return self.starts[-1] + 1 - self.starts[0]

    @property
    def tiled(self) -> Patch:
        """Gives the straight patch from the start of the first tile to the end of the last."""
        (x, y), (end_x, end_y), middle = self.tiles[0][:2], self.tiles[-1].at(0, 1), self.tiles[len(self.tiles) // 2]
        return Patch(x, y, middle.across_x, middle.across_y, end_x - x, end_y - y)

    def to_json(self) -> Dict[str, Any]:
        return {
            "points": [[round(x, 1) or 0.0, round(y, 1) or 0.0] for x, y in self.points],
            "width": round(self.width, 1),
        }


class View(NamedTuple):
    """A view holds the rails of one picture. Lengths along them are counted in tiles."""

    rails: Tuple[Rail, ...] = ()  # those that have tiles
    turned: bool = False  # the rails lie across the picture
    problem: Optional[str] = None  # why there is nothing to judge
    along_rail: bool = False  # False for whole pictures, in which the track may move any way
    tiles_long: float = 1.0  # the length of the view, whether or not tiles cover all of it
    unjudged: Tuple[Rail, ...] = ()  # found, but too narrow or too near the picture's edge for a tile
    is_doubtful: bool = False  # it may be no rail at all, and counts as one only if the bundle finds it familiar
    tiler_state: Any = None  # what the tiler knew before this frame, from which a resumed survey goes on

    @classmethod
    def of_one_tile(cls, tile: Patch) -> "View":
        return cls((Rail(0, (tile,)),))

    @property
    def patches(self) -> List[Patch]:
        return [tile for rail in self.rails for tile in rail.tiles]

    @property
    def found(self) -> List[Rail]:
        """Lists every rail head in the picture, judged or not."""
        rails = self.rails + self.unjudged
        return [rail for rail in (sorted(rails) if self.unjudged else rails) if rail.points]

"""A tally says of each piece of track what became of each rail there, and adds up the metres."""

from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from edge.core.records import Coverage, RailCoverage
from edge.survey.route import Span, union

INSPECTED, PARTLY_INSPECTED, UNCERTAIN, NOT_INSPECTED = range(4)  # ever worse; the second counts with the first
OTHER_RAILS = None  # a check rail, say: a doubt there counts, but it need not be seen everywhere


class Claim(NamedTuple):
    """Says what became of some spans of the route, on one rail or on all. A later claim overrides an earlier one."""

    spans: List[Span]
    rails: Sequence[Optional[str]]
    state: int
    doubt: int = -1


class Tally(NamedTuple):
    """`states` has a column for each piece between two `edges`, a row for each of `rails`, and one for other rails."""

    rails: Sequence[Tuple[str, str]]  # the name of each, and its camera's
    edges: np.ndarray
    states: np.ndarray

    def totals(self, is_all_known: bool, measured_by: str) -> Coverage:
        lengths = np.diff(self.edges)

        def three_lengths(states: np.ndarray) -> Tuple[float, float, Optional[float]]:
            _, inspected, uncertain, not_inspected = (
                np.bincount(np.maximum(states, PARTLY_INSPECTED), lengths, minlength=4).round(2).tolist()
            )
            return float(inspected), float(uncertain), float(not_inspected) if is_all_known else None

        rows, worst = zip(self.rails, self.states), self.states.max(axis=0)
        return Coverage(
            *three_lengths(worst),
            partly_inspected_m=round(float(lengths[worst == PARTLY_INSPECTED].sum()), 2),
            track_m=round(float(lengths.sum()), 2),
            measured_by=measured_by,
            rails=tuple(RailCoverage(name, *three_lengths(row), camera) for (name, camera), row in rows),
        )

    def inspected_spans(self) -> Dict[str, List[Span]]:
        pieces = np.column_stack([self.edges[:-1], self.edges[1:]])
        rows = zip(self.rails, self.states)
        return {name: union(map(tuple, pieces[states <= PARTLY_INSPECTED].tolist())) for (name, _), states in rows}


def count_claims(
    metres: np.ndarray, camera: str, rails: Sequence[str], claims: Sequence[Claim], doubts: int
) -> Tuple[Tally, List[float]]:
    """Cuts a route at the ends of all claims. Returns the tally, and the metres that each of the `doubts` holds.

    A piece counts once for a doubt, on however many rails it holds it.
    """
    ends = np.array([end for claim in claims for span in claim.spans for end in span], float)
    bounds = (metres.min(), metres.max()) if len(metres) else (0, 0)
    edges = np.unique(np.concatenate([metres, ends.clip(*bounds)]))
    lengths = np.diff(edges)
    rows = {name: row for row, name in enumerate([*rails, OTHER_RAILS])}
    states = np.full((len(rows), len(lengths)), NOT_INSPECTED)
    states[rows[OTHER_RAILS]] = INSPECTED
    holders = np.full(states.shape, -1)
    for claim in claims:
        # The other rails take only doubts of their own.
        chosen = [rows[name] for name in claim.rails if name is not OTHER_RAILS or len(claim.rails) == 1]
        for start, end in np.searchsorted(edges, claim.spans).tolist() if claim.spans else ():
            states[chosen, start:end], holders[chosen, start:end] = claim.state, claim.doubt
    holders.sort(axis=0)
    holders[1:][holders[1:] == holders[:-1]] = -1
    held = np.bincount(holders.ravel() + 1, np.broadcast_to(lengths, holders.shape).ravel(), minlength=doubts + 1)
    return Tally([(name, camera) for name in rails], edges, states), held[1:].tolist()


def side_by_side(tallies: Sequence[Tally]) -> Tally:
    """Joins the tallies of cameras on one axis. Beyond the ends of its own tally, a camera inspected nothing."""
    edges = np.unique(np.concatenate([each.edges for each in tallies]))
    middles = (edges[:-1] + edges[1:]) / 2
    rows = []
    for each in tallies:
        beyond = np.full((len(each.states), 1), NOT_INSPECTED)
        beyond[-1] = INSPECTED
        rows.append(np.hstack([beyond, each.states, beyond])[:, np.searchsorted(each.edges, middles)])
    others = np.max([own[-1] for own in rows], axis=0)
    states = np.vstack([*(own[:-1] for own in rows), others])
    return Tally([rail for each in tallies for rail in each.rails], edges, states)

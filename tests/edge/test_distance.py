"""Distance along the track, from positions that err as a receiver's do."""

import numpy as np
import pytest

import railedge
from edge.core.fix import metres_per_degree
from edge.survey.distance import distances_along
from tests.edge.track import metres, tops, view, write_run

EAST_M, NORTH_M = metres_per_degree(48)


def distances(way):
    """`way` is in metres, as east + north * 1j."""
    return distances_along([(48 + point.imag / NORTH_M, 11 + point.real / EAST_M) for point in way])


@pytest.mark.parametrize("seed", range(20))
def test_positions_that_swerve_and_come_back_leave_the_distance_as_it_was(seed):
    chance = np.random.RandomState(seed)
    way = np.arange(0, 400, chance.uniform(1, 8)) * 1j
    true_m, start = way[-1].imag, chance.randint(len(way) // 4, len(way) // 2)
    way[start : start + chance.randint(1, 5)] += chance.choice((-1, 1)) * chance.uniform(12, 60)
    assert distances(way + chance.normal(0, 0.2, len(way)))[-1] == pytest.approx(true_m, abs=3)


@pytest.mark.parametrize("skew", [-0.1, 0.1])
def test_a_drone_that_turns_onto_the_track_goes_on_counting_forwards(skew):
    way = [*np.arange(0, 40.0), *(40 + np.arange(500) * (skew + 1j))]
    assert distances(way)[-1] == pytest.approx(541, abs=6)  # one step cuts the corner


def test_a_tight_curve_counts_whole_and_reversing_counts_back():
    forth = 25 * np.exp(1j * np.arange(0, 120, 4) / 25)
    assert distances(forth)[-1] == pytest.approx(116, abs=2)
    assert distances([*forth, *forth[::-1]])[-1] == pytest.approx(0, abs=2)


def test_a_finding_after_a_swerve_has_its_true_chainage(tmp_path):
    marks = "." * 50 + "D.."
    rows = tops(marks, 128)
    video = write_run(tmp_path / "a.avi", (view([marks], top) for top in rows), rows)
    cues = video.with_suffix(".SRT").read_text().split("\n\n")
    cues[85:95] = [cue.replace("11.0]", "11.0002]") for cue in cues[85:95]]  # 15 m to the east
    video.with_suffix(".SRT").write_text("\n\n".join(cues))
    survey = railedge.survey(video, out=tmp_path / "s", start_chainage=1000)
    (finding,) = (each for each in survey.findings if each.label == "damage")
    assert finding.chainage_m == pytest.approx(1000 + metres(49.5 * 384), abs=1)
    assert survey.coverage.track_m == pytest.approx(metres(rows[-1]), abs=0.5)
    assert survey.coverage.inspected_m == pytest.approx(metres(rows[-1]), abs=0.5)

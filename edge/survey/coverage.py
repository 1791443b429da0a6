"""This module is the one account of what a survey inspected. Every output shows what `measure_coverage` returns."""

import collections
from typing import Dict, List, NamedTuple, Sequence

from edge.core.records import Coverage, Stretch, TaskCoverage
from edge.survey.cameras import CameraAccount, Row, beyond_each_camera, joint_totals, leading, lined_up
from edge.survey.claims import account_of_camera
from edge.survey.mark import MAIN_TASK, Mark
from edge.survey.record_reader import RecordReader, StoredMark
from edge.survey.route import Passage, Route, Span


class CoverageAccount(NamedTuple):
    """The account holds a survey's totals and stretches. `totals` and `cameras` are those of its first task."""

    totals: Coverage
    tasks: List[TaskCoverage]
    stretches: List[Stretch]
    marks: Dict[str, Mark]  # by a stretch's id
    cameras_by_task: Dict[str, List[CameraAccount]]  # by a task's name

    @property
    def cameras(self) -> List[CameraAccount]:
        return self.cameras_by_task[self.tasks[0].task]

    @property
    def route(self) -> Route:
        """Gives the route that the totals were measured along, which is the leading camera's."""
        return leading(self.cameras).route

    @property
    def passages(self) -> List[Passage]:
        return leading(self.cameras).passages

    @property
    def inspected(self) -> Dict[str, List[Span]]:
        """Gives what the leading camera inspected of each rail, by the rail's name."""
        return leading(self.cameras).tally.inspected_spans()


def measure_coverage(reader: RecordReader, stored: Sequence[StoredMark], is_cut_short: bool) -> CoverageAccount:
    """`stored` holds all the survey's marks."""
    by_camera: Dict[str, List[StoredMark]] = collections.defaultdict(list)
    for each in stored:
        by_camera[reader.camera_of(each.mark)].append(each)

    def cameras_for(task: str) -> List[CameraAccount]:
        readers = map(reader.of_camera, reader.camera_names)
        return [account_of_camera(each, by_camera[each.camera], task, is_cut_short) for each in readers]

    cameras = lined_up(reader, cameras_for(MAIN_TASK))
    rows: List[Row] = [*(row for each in cameras for row in each.rows), *beyond_each_camera(reader, cameras)]
    tasks, by_task = [], {}
    for key, task in reader.tasks.items():
        own = cameras
        if key != MAIN_TASK:
            own = [each._replace(alignment=first.alignment) for each, first in zip(cameras_for(key), cameras)]
            rows += [row for each in own for row in each.rows]
        by_task[task.name] = own
        tasks.append(TaskCoverage(task.name, task.region, task.model, task.classes, joint_totals(own, is_cut_short)))
    marks = {stretch.id: mark for stretch, mark in rows}
    return CoverageAccount(tasks[0].coverage, tasks, [stretch for stretch, _ in rows], marks, by_task)

"""This module says which classes a survey looked for, and where a narrow rail left some of them out."""

from typing import Any, Dict, Iterator, List, Mapping, Sequence

from edge.core.classes import HEALTHY
from edge.core.records import Coverage, Stretch, TaskCoverage
from edge.survey.mark import PARTLY_JUDGED, Mark


def looked_for(tasks: Sequence[TaskCoverage]) -> List[str]:
    return list(dict.fromkeys(name for task in tasks for name, role in task.classes if role != HEALTHY))


def left_out(mark: Mark) -> List[str]:
    """Returns the classes that were not looked for on a stretch that was partly inspected."""
    return mark.label.split("\n") if mark.kind == PARTLY_JUDGED else []


def not_looked_for(stretches: Sequence[Stretch], marks: Mapping[str, Mark]) -> Iterator[Dict[str, Any]]:
    """Yields each stretch that was partly inspected, with the `classes` that were left out."""
    for stretch in (each for each in stretches if each.kind == PARTLY_JUDGED):
        yield {"classes": left_out(marks[stretch.id]), **stretch._asdict()}


def caveats(stretches: Sequence[Stretch], marks: Mapping[str, Mark], totals: Coverage, jointed: bool) -> Iterator[str]:
    """Yields a sentence for each reason why inspected track with no alarm may still have a defect."""
    classes = dict.fromkeys(name for each in not_looked_for(stretches, marks) for name in each["classes"])
    if classes:
        where = f"On {totals.partly_inspected_m:.1f} m" if totals.partly_inspected_m else "In some pictures"
        yield (
            f"{where} the rail was too narrow to look for {', '.join(classes)}. "
            "Bring the camera closer, or use more pixels."
        )
    if jointed:
        yield "Joints raise no alarm, since the track was given as jointed. A clean break may be among them."

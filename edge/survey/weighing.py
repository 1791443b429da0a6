"""These rules hold for a cell of rail and for an outlined mark alike: when its evidence is weighed, and how."""

from typing import AbstractSet, Container, Iterable, List, Mapping

from edge.survey.mark import FramePosition
from edge.survey.severity import SERIOUS, USUAL_THRESHOLD, Rule

PATIENCE_S = 2.0  # at a standstill, nothing ever leaves the view
SURE_ALONE = 0.8


def is_sure_alone(rule: Rule, confidence: float) -> bool:
    """Tells whether one clear sighting stands, whatever the other frames say."""
    return confidence >= SURE_ALONE and rule.severity in SERIOUS


def has_waited(first: FramePosition, now: FramePosition) -> bool:
    """Tells whether evidence that began at `first` has to be weighed and saved, though more may come."""
    return (now.time_s or 0.0) - (first.time_s or 0.0) >= PATIENCE_S


def is_any_stale(firsts: Iterable[FramePosition], now: FramePosition) -> bool:
    """Tells whether some evidence has waited too long for a frame that shows track."""
    return any(now.source != first.source or has_waited(first, now) for first in firsts)


def likely_classes(
    rules: Mapping[str, Rule], means: Mapping[str, float], seen: Container[str], sure: AbstractSet[str], alarmed: bool
) -> List[str]:
    """Returns the classes that make a finding.

    `means` are the pooled probabilities, and `seen` the classes that some frame spoke for. Those that are `sure` stand
    whatever the means say. `alarmed` tells whether most of the sightings were findings.
    """
    found = [name for name, rule in rules.items() if name in sure or (name in seen and means[name] >= rule.threshold)]
    if alarmed and not any(rules[name].can_alarm for name in found):
        # Its frames were findings, though no one class is likely enough. Only a raised threshold holds that back.
        likeliest = max((name for name in rules if name in seen and rules[name].can_alarm), key=means.__getitem__)
        found += [likeliest] if rules[likeliest].threshold <= USUAL_THRESHOLD else []
    return found

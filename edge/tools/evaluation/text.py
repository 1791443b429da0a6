"""This module lays out an evaluation's scores for the terminal."""

from typing import Any, Dict

from edge.core.terminal import table


def evaluation_text(report: Dict[str, Any]) -> str:
    confusion = [["is \\ called", *report["confusion"], "no label"]]
    confusion += [[name, *row.values(), report["without_label"][name]] for name, row in report["confusion"].items()]
    lines = [
        score_table(report),
        "macro-F1 is {:.2f} to {:.2f} with 95% confidence\n".format(*report["intervals"]["macro_f1"]),
        table(confusion),
        "\noutcomes: " + ", ".join(f"{count} {outcome}" for outcome, count in report["outcomes"].items()),
        "with the {} abstentions as misses: accuracy {accuracy:.3f}, macro-F1 {macro_f1:.3f}".format(
            report["abstentions"], **report["abstentions_as_misses"]
        ),
    ]
    if report["false_alarm_rate"] is not None:
        lines.append(f"false alarms: {report['false_alarm_rate']:.1%} of the healthy pictures")
    if "whole_pictures" in report:
        whole = "accuracy {accuracy:.3f}, macro-F1 {macro_f1:.3f}".format(**report["whole_pictures"])
        lines.append(f"Those are close-ups of the boxes. The whole pictures, as edge-infer sees them: {whole}")
    return "\n".join(lines)


def score_table(report: Dict[str, Any]) -> str:
    rows = [["class", "precision", "recall", "F1", "pictures"]]
    for name, scores in report["per_class"].items():
        figures = (f"{scores[key]:.3f}" if scores["support"] else "-" for key in ("precision", "recall", "f1"))
        rows.append([name, *figures, scores["support"]])
    return f"{table(rows)}\naccuracy {report['accuracy']:.3f}, macro-F1 {report['macro_f1']:.3f}"

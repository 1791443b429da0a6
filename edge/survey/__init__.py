"""This package turns judged frames into a survey: one finding for each defect, its place, and the track not seen."""

"""From judged frames to a survey: one finding for each defect, its place, and the track not seen."""

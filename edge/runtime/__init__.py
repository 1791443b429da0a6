"""This package holds the pipeline that judges frames, and the inspection that runs it."""

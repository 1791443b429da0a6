"""The pipeline that judges frames, and the inspection that runs it."""

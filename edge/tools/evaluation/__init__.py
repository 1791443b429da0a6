"""A bundle's scores on labelled pictures, through the pipeline that inspects."""

"""This package scores a bundle on labelled pictures, through the pipeline that inspects."""

"""Tools for measuring: labelled sets, evaluation, the bench and the doctor."""

"""This package makes what people and other systems see: reports, the review page, the live view and fleet messages."""

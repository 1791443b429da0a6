"""Labelled pictures as users have them: class folders, YOLO and COCO boxes, and reviewed surveys."""

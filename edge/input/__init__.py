"""Where frames and positions come from: photos, videos, cameras and receivers."""

"""Where frames come from: photos, videos, cameras and the rendered demo."""

"""This module turns GStreamer's buffers into pictures, with the right strides and colour."""

from typing import Any, Optional

import cv2
import numpy as np

from edge.input.gstreamer.library import GStreamerError, Library
from engines.picture import Picture, YuvColour

_FULL_RANGE = 1  # GST_VIDEO_COLOR_RANGE_0_255


class Layout:
    """A layout says how the pixels lie in the buffers of one stream, for as long as its caps stay the same.

    `converter` is the pipeline's last nvvidconv, if it has one, and `converted` is the colour that its hardware writes.
    """

    def __init__(self, library: Library, caps: Any, converter: Any, converted: YuvColour) -> None:
        self.caps, self._video = caps, library.GstVideo
        self._info = info = self._video_info(caps)
        self._is_nv12 = caps.get_structure(0).get_string("format") == "NV12"
        self.period_s: Optional[float] = info.fps_d / info.fps_n if info.fps_n else None
        # JetPack 4's nvvidconv drops the colour from its caps, and GStreamer then guesses it from the height.
        if converter is None or caps.get_structure(0).has_field("colorimetry"):
            self.colour = self._stated_colour(info)
            return
        given = converter.get_static_pad("sink").get_current_caps()
        if "memory:NVMM" not in given.to_string():  # it has only passed on what a software decoder made
            self.colour = self._stated_colour(self._video_info(given))
            return
        self.colour = converted
        if self._is_nv12 and info.stride[1] % 8:
            raise GStreamerError(
                f"nvvidconv skews the colours of NV12 at a width of {info.width}; ask it for format=I420"
            )

    def _video_info(self, caps: Any) -> Any:
        if hasattr(self._video.VideoInfo, "new_from_caps"):
            return self._video.VideoInfo.new_from_caps(caps)
        info = self._video.VideoInfo()  # before GStreamer 1.20
        info.from_caps(caps)
        return info

    def _stated_colour(self, info: Any) -> YuvColour:
        is_709 = info.colorimetry.matrix == self._video.VideoColorMatrix.BT709
        return YuvColour("bt709" if is_709 else "bt601", int(info.colorimetry.range) == _FULL_RANGE)

    def picture(self, buffer: Any, data: np.ndarray) -> Picture:
        """Returns an NV12 picture that views `data`, the buffer's bytes. numpy checks that the planes fit in it."""
        planes = self._video.buffer_get_video_meta(buffer) or self._info
        offsets, strides = planes.offset, planes.stride
        width, height = self._info.width, self._info.height
        half = (height + 1) // 2, (width + 1) // 2
        luma = np.ndarray((height, width), np.uint8, data, offsets[0], (strides[0], 1))
        if self._is_nv12:
            chroma = np.ndarray((*half, 2), np.uint8, data, offsets[1], (strides[1], 2, 1))
        else:
            chroma = cv2.merge([np.ndarray(half, np.uint8, data, offsets[at], (strides[at], 1)) for at in (1, 2)])
        return Picture(luma, chroma, self.colour)

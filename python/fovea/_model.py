"""Predicts on arrays, with the library loaded into this process."""

from __future__ import annotations

import ctypes
import json
import math
import os
import sys
import weakref
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from fovea._errors import InputError, error_from
from fovea._libraries import PACKAGE, onnx_runtime_variables, torch_library_folder
from fovea._words import Overrides, StrPath, override_words

# NumPy comes with onnxruntime. It is imported where it is used, since every command's start would pay for it.
if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

MOST_USUAL_BANDS = 16


@cache
def library() -> ctypes.CDLL:
    ctypes.CDLL(str(torch_library_folder() / "libtorch_cpu.so"))
    os.environ.update(onnx_runtime_variables())
    native = ctypes.CDLL(str(PACKAGE / "lib/libfovea.so"))
    pointer, integer = ctypes.c_void_p, ctypes.c_int
    signatures: list[tuple[Any, Any, list[Any]]] = [
        (native.fovea_open, pointer, [ctypes.c_char_p, ctypes.POINTER(pointer)]),
        (native.fovea_predict, pointer, [pointer, pointer, integer, integer, integer, ctypes.c_double]),
        (native.fovea_close, None, [pointer]),
        (native.fovea_reply_json, ctypes.c_char_p, [pointer]),
        (native.fovea_free_reply, None, [pointer]),
    ]
    for function, result, arguments in signatures:
        function.restype, function.argtypes = result, arguments
    return native


def copied_array(described: dict[str, Any]) -> NDArray[Any]:
    import numpy as np

    array = np.empty(described["shape"], described["type"])
    ctypes.memmove(array.ctypes.data, described["address"], array.nbytes)
    return array


def take_reply(reply: int) -> dict[str, Any]:
    try:
        content = json.loads(library().fovea_reply_json(reply))
        print(content["log"], end="", file=sys.stderr)
        if "error" in content:
            raise error_from(content["error"])
        return {**content["result"], **{name: copied_array(array) for name, array in content["arrays"].items()}}
    finally:
        library().fovea_free_reply(reply)


def pixels_of(image: ArrayLike, as_bands: bool) -> NDArray[Any]:
    """[height, width, channels], contiguous: uint8, or float64 `as_bands`."""
    import numpy as np

    if isinstance(image, str | os.PathLike):
        raise InputError(f"the image is the path {image}, but must be an array", "fovea.infer reads files")
    if getattr(image, "mode", "RGB") in ("P", "PA", "CMYK", "YCbCr", "LAB", "HSV"):
        raise InputError("the Pillow image's values are not red, green and blue", 'pass image.convert("RGB")')
    pixels = np.asarray(image, np.float64 if as_bands else None)
    if pixels.dtype != np.uint8 and not as_bands:
        raise InputError(f"the image is {pixels.dtype}, but must be uint8", "scale it to 0..255, and use astype")
    if pixels.ndim == 2:
        pixels = pixels[:, :, np.newaxis]
    if as_bands and pixels.ndim == 3 and pixels.shape[0] <= MOST_USUAL_BANDS < pixels.shape[2]:
        raise InputError(
            f"the image has the shape {pixels.shape}, with its bands first", "pass np.moveaxis(image, 0, -1)"
        )
    if pixels.ndim != 3 or not (as_bands or pixels.shape[2] in (1, 3, 4)) or pixels.size == 0:
        raise InputError(
            f"the image has the shape {pixels.shape}, but must be (height, width) or (height, width, 1, 3 or 4)",
            "pass one image at a time, with its channels last",
        )
    return np.ascontiguousarray(pixels)


class Model:
    """A checkpoint or an export, from `load`. Threads may share it."""

    network: str
    task: str
    classes: list[str]

    def __init__(self, request: dict[str, Any]) -> None:
        self._handle = ctypes.c_void_p()
        encoded = json.dumps(request, ensure_ascii=False).encode(errors="surrogateescape")
        facts = take_reply(library().fovea_open(encoded, ctypes.byref(self._handle)))
        weakref.finalize(self, library().fovea_close, self._handle)
        self.network, self.task, self.classes = facts["network"], facts["task"], facts["classes"]
        self._takes_bands: bool = facts["takes_bands"]

    def predict(self, image: ArrayLike, threshold: float | None = None) -> dict[str, Any]:
        """The image's entry of predictions.json, with arrays in its own pixels.

        `image` is uint8 and grey, RGB or RGBA, with its channels last. A classifier adds "scores", a segmenter "mask",
        and a detector "boxes" (left, top, right, bottom), "scores", "labels" and any "masks", from `threshold` up.
        That is 0.3 by default. For a multi-label classifier it replaces the model's own, and decides "classes".
        A model with `model.bands` takes all of a file's bands instead, with their own values.
        """
        if threshold is not None and not (math.isfinite(threshold) and threshold >= 0):
            raise InputError(f"threshold is {threshold}, but must be a score of at least 0")
        pixels = pixels_of(image, self._takes_bands)
        least_score = 0.3 if threshold is None else threshold
        result = take_reply(library().fovea_predict(self._handle, pixels.ctypes.data, *pixels.shape, least_score))
        if threshold is not None and self.task == "classification" and "classes" in result:
            scored = sorted(zip(self.classes, result["scores"].tolist(), strict=True), key=lambda pair: -pair[1])
            result["classes"] = [{"class": name, "score": score} for name, score in scored if score >= threshold]
        return result

    __call__ = predict

    def __repr__(self) -> str:
        return f"<fovea.Model: {self.network} of {len(self.classes)} classes>"


def load(
    model: StrPath,
    overrides: Overrides = None,
    *,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    key: str | None = None,
) -> Model:
    """Opens a checkpoint or an ONNX file. `overrides` changes its own keys, as in `{"model.nms.iou": 0.6}`."""
    return Model(
        {
            "path": os.fspath(model),
            "device": device,
            "overrides": override_words(overrides),
            "key": os.environ.get("FOVEA_KEY") if key is None else key,
        }
    )

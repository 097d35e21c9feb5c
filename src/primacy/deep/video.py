"""Frames to a video file."""

import math
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from primacy.errors import InputError, PrimacyError
from primacy.files import atomic_write

MOST_FRAMES = 3_000
_SHORTEST_GIF_FRAME = 0.02  # Browsers slow down anything faster.


def check_video(path: Path) -> Path:
    if path.suffix.lower() not in (".gif", ".mp4"):
        raise InputError(f"A video's name ends in .gif or .mp4, not {path.name!r}.")
    if path.suffix.lower() == ".mp4" and not shutil.which("ffmpeg"):
        raise InputError("An .mp4 needs the program ffmpeg. Install it, or record a .gif.")
    return path


def write_video(path: Path, frames: Sequence[np.ndarray], seconds_per_frame: float) -> None:
    with atomic_write(path) as file:
        if path.suffix.lower() == ".mp4":
            file.write(_mp4(frames, seconds_per_frame))
            return
        stride = math.ceil(_SHORTEST_GIF_FRAME / seconds_per_frame)
        first, *rest = map(Image.fromarray, frames[::stride])
        milliseconds = 1000 * seconds_per_frame * stride
        first.save(file, "GIF", save_all=True, append_images=rest, duration=milliseconds, loop=0)


def _mp4(frames: Sequence[np.ndarray], seconds_per_frame: float) -> bytes:
    height, width, _ = frames[0].shape
    source = f"-f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {1 / seconds_per_frame} -i -"
    even = "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2"
    command = f"ffmpeg -v error {source} {even} -pix_fmt yuv420p -movflags empty_moov -f mp4 -"
    pixels = b"".join(frame.tobytes() for frame in frames)
    encoder = subprocess.run(command.split(), input=pixels, capture_output=True)
    if encoder.returncode:
        raise PrimacyError(f"ffmpeg failed: {encoder.stderr.decode(errors='replace').strip()}")
    return encoder.stdout

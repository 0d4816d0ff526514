import csv
import io
import logging
import os
import shutil
import socket
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image
from pydicom import Dataset, FileMetaDataset
from pydicom.uid import UltrasoundImageStorage, generate_uid

from cervikit.cli import main

ROOT = Path(__file__).parents[1]
PLANTED = ("Zebediah", "Quillfeather", "PID-77310", "19870412", "1.2.826.0.1.99.4242")


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def cli(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-m", "cervikit", *map(str, arguments)], capture_output=True, text=True, **options
    )


def cli_in_process(*arguments):
    """Like `cli`, for a command whose imports take many seconds and have been made here already."""
    arguments = ["cervikit", *map(str, arguments)]
    log = logging.getLogger("cervikit")
    level = log.level
    stdout, stderr = io.StringIO(), io.StringIO()
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(stdout), redirect_stderr(stderr):
        patch.setattr(sys, "argv", arguments)
        # The command sets up its log, which other tests must find as it was.
        patch.setattr(log, "handlers", [])
        patch.setattr(log, "propagate", log.propagate)
        try:
            with pytest.raises(SystemExit) as ended:
                main()
        finally:
            log.setLevel(level)
    return subprocess.CompletedProcess(arguments, ended.value.code, stdout.getvalue(), stderr.getvalue())


def program(name):
    """A system program's path. Without it the test is skipped, unless CI has promised it."""
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if not path:
        not_installed(name)
    return path


def not_installed(name):
    (pytest.fail if os.environ.get("CERVIKIT_CI") else pytest.skip)(f"{name} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def region(box, mm_x, mm_y=None, units=3, spatial_format=1):
    item = Dataset()
    item.RegionSpatialFormat, item.RegionDataType = spatial_format, 1
    item.RegionLocationMinX0, item.RegionLocationMinY0, item.RegionLocationMaxX1, item.RegionLocationMaxY1 = box
    item.PhysicalUnitsXDirection = item.PhysicalUnitsYDirection = units
    item.PhysicalDeltaX, item.PhysicalDeltaY = mm_x / 10, (mm_y or mm_x) / 10
    return item


def whole(pixels, mm_x, mm_y=None):
    return [region((0, 0, pixels.shape[1] - 1, pixels.shape[0] - 1), mm_x, mm_y)]


def dicom(path, pixels, regions=(), photometric="MONOCHROME2", compress=None, **elements):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.SOPClassUID, dataset.SOPInstanceUID, dataset.Modality = UltrasoundImageStorage, generate_uid(), "US"
    dataset.PatientName = f"{PLANTED[1]}^{PLANTED[0]}"
    dataset.PatientID, dataset.PatientBirthDate, dataset.StudyInstanceUID = PLANTED[2:]
    dataset.set_pixel_data(pixels, photometric, 8 * pixels.itemsize)
    if regions:
        dataset.SequenceOfUltrasoundRegions = list(regions)
    dataset.update(elements)
    if compress:
        dataset.compress(compress)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def video(path, frames, codec="mpeg4", **container_options):
    with av.open(str(path), "w", options=container_options) as container:
        stream = container.add_stream(codec, rate=10)
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        encoder.bit_rate = 8_000_000
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), format="gray")))
        container.mux(stream.encode())
    return path


def nested(dataset, keyword):
    return [element.value for element in dataset.iterall() if element.keyword == keyword]

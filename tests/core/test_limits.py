"""Small files that claim or unpack to far too much are refused within a cap on memory and time."""

import gzip
import subprocess
import sys
import zlib

import nibabel
import numpy as np
import openpyxl
import pyarrow
import pydicom
import pytest
from helpers import dicom
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet
from pydicom.uid import DeflatedExplicitVRLittleEndian

from cervikit import CervikitError, labor
from cervikit.core.images.readers import read_image
from cervikit.core.tables.reading import read_table
from cervikit.core.tables.writing import write_table
from cervikit.labor.cohort.loading import read_export
from cervikit.labor.reading.times import Clock

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (1500 << 20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (15, 15))
from cervikit.cli import main
try:
    main()
finally:
    print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def refusal(path, *command):
    arguments = [*command, path, "--out", path.parent / "out"]
    done = subprocess.run([sys.executable, "-c", CAPPED, *arguments], capture_output=True, text=True, timeout=60)
    assert done.returncode in (1, 2)
    assert path.name in done.stderr
    peak_kb = int(done.stdout.split()[-1])
    assert peak_kb < 400_000
    return done.stderr


@pytest.mark.parametrize("claims", [{"Rows": 60000, "Columns": 60000}, {"NumberOfFrames": 2_000_000_000}])
def test_a_dicom_header_past_a_limit(tmp_path, claims):
    assert "limit" in refusal(dicom(tmp_path / "a.dcm", np.zeros((8, 8), np.uint8), **claims), "ultrasound", "measure")


def test_a_deflated_dicom_is_read_unless_it_is_a_bomb(tmp_path, scanned):
    path = dicom(tmp_path / "a.dcm", scanned.pixels)
    dataset = pydicom.dcmread(path)
    dataset.file_meta.TransferSyntaxUID = DeflatedExplicitVRLittleEndian
    dataset.save_as(path)
    assert (read_image(path).pixels == scanned.pixels).all()
    # The preamble, its prefix and the element that gives the length take 144 bytes.
    header_bytes = 144 + pydicom.dcmread(path).file_meta.FileMetaInformationGroupLength
    deflater = zlib.compressobj(wbits=-15)
    block = deflater.compress(bytes(2**23)) + deflater.flush(zlib.Z_FULL_FLUSH)
    path.write_bytes(path.read_bytes()[:header_bytes] + block * 400)
    assert "deflated" in refusal(path, "colposcopy", "segment")


def test_tables_past_a_limit(tmp_path):
    (tmp_path / "a.csv").write_text("birth,time,dilation\n" + "a,1,1\n" * 5_000_001)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = "birth"
    book.save(tmp_path / "a.xlsx")
    parquet.write_table(pyarrow.table({"birth": np.zeros(6_000_000, np.int8)}), tmp_path / "a.parquet")
    for name in ("a.csv", "a.xlsx", "a.parquet"):
        assert "limit" in refusal(tmp_path / name, "labor", "guidelines")


@pytest.mark.parametrize("name", ["card.json", "weights.safetensors"])
def test_a_damaged_labor_model_is_refused_by_name(tmp_path, name):
    for path in labor.Model("example").folder.path.iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes()[: -9 if path.name == name else None])
    with pytest.raises(CervikitError, match=name):
        labor.Model(tmp_path)


CELLS = st.text("ab0123456789+-=@/.,:;%\"' TZ", max_size=19)


@given(st.lists(st.tuples(CELLS, CELLS, CELLS, CELLS), max_size=5))
def test_any_exams_table_is_read_or_refused_by_name(rows):
    try:
        export = read_export([dict(zip(("birth", "time", "dilation", "station"), row, strict=True)) for row in rows])
    except CervikitError as error:
        assert str(error).startswith("the exams table")
    else:
        assert {birth.id for birth in export.births}.isdisjoint(export.invalid)


@given(st.text("0123456789-/.: +TZapmJan", max_size=26) | st.text(max_size=12))
def test_any_time_is_finite_or_refused(text):
    try:
        hours = Clock("dmy").read(text).hours
    except ValueError:
        return
    assert np.isfinite(hours)


@given(text=st.from_regex(r"[=+@-]?[a-c][a-c=,;\" ()]{0,8}[a-c]", fullmatch=True), number=st.integers(-99, 99))
def test_written_text_is_no_formula_and_reads_back(tmp_path_factory, text, number):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_table(path, ("name", "value"), [{"name": text, "value": number}])
    line = path.read_text().splitlines()[1]
    assert line.lstrip('"')[0] not in "=+-@"
    assert line.endswith(f",{number}")
    (row,) = read_table(path, {"name": (), "value": ()})
    assert row.text("name") == text
    assert row.number("value") == number


def test_masks_that_claim_or_unpack_to_too_much(tmp_path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((30000, 30000))
    (tmp_path / "a.nii").write_bytes(header.binaryblock)
    fields = b"NRRD0004\ntype: uint8\ndimension: 2\nsizes: 8 8\nencoding: gzip\n\n"
    (tmp_path / "a.nrrd").write_bytes(fields + gzip.compress(bytes(2**23)) * 400)
    for name in ("a.nii", "a.nrrd"):
        assert "limit" in refusal(tmp_path / name, "ultrasound", "measure", "--from-masks")

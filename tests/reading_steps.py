"""What readers do to a folder of results, one step each."""

import numpy as np
from helpers import dicom, rows_of, whole
from known_masks import lips

from cervikit import ultrasound

MM = 0.2


def measured(folder, *files, mm=MM):
    """Each file is a still's length in mm, or a list of a cine's, and is of a patient of its own."""
    for number, lengths in enumerate(files):
        frames = np.stack([np.roll(lips(5 * length), number, axis=0) for length in np.atleast_1d(lengths)])
        regions = whole(frames[0], mm) if mm else ()
        dicom(
            folder / f"in/{number}.dcm",
            frames.squeeze(),
            regions,
            PatientID=f"P{number}",
            StudyInstanceUID=f"1.{number}",
        )
    ultrasound.measure(folder / "in", folder / "out", from_masks=True)
    return folder / "out"


def record_of(results, file=0, frame=0):
    return next(each for each in results.records.values() if (each.file, each.frame) == (f"{file}.dcm", frame))


def drawn(results, record, length):
    return results.own_finding(record, size=(400, 260)).with_trace([(20, 130), (20 + length / MM, 130)])


def read(out, reader, length, *, file=0, frame=0, verdict="accepted", blind=False):
    """A `length` of None rejects the image."""
    results = ultrasound.Results(out, reader, blind=blind)
    record = record_of(results, file, frame)
    finding = drawn(results, record, length or 30)
    results.save(record, finding.with_verdict(verdict if length else "rejected"))


def final(out, *columns):
    row = rows_of(out / "measurements.csv")[0]
    return tuple(row[column] for column in columns or ("final_status", "final_caliper_mm", "reader"))


def set_scale(out, reader, mm_per_pixel, *, blind=False):
    results = ultrasound.Results(out, reader, blind=blind)
    record = record_of(results)
    finding = results.own_finding(record, size=(400, 260))
    results.save(record, finding.with_ruler([(10, 10), (110, 10)], 100 * mm_per_pixel))


def lengths_by_reader(out):
    readings = ultrasound.Results(out).consensus["0.dcm"].readings
    return {reading.author.name: reading.measures.caliper_mm for reading in readings}


def disputed(folder, lengths=30):
    out = measured(folder, lengths)
    read(out, "A", 22, blind=True)
    read(out, "B", 30, blind=True)
    return out


def settle(out, length=28):
    lead = ultrasound.Results(out, "lead")
    record = record_of(lead)
    finding = drawn(lead, record, length)
    lead.settle(record, finding.with_verdict("accepted"))
    return finding

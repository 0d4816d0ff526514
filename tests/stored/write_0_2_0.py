"""Write the folder 0.2.0 beside this script: one of everything that release 0.2.0 stores, from simulated data.

The folder is the evidence, so there is no need to run this again. It runs only with that release's code:

    git worktree add ../release 3de9268
    PYTHONPATH=../release/src .venv/bin/python tests/stored/write_0_2_0.py
"""

# The modules are those of that release, which the import sorter takes for a stranger's.
# ruff: noqa: I001
import json
import re
import shutil
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import onnx
from fastapi.testclient import TestClient
from onnx import numpy_helper
from PIL import Image
from pydicom import Dataset, FileMetaDataset
from pydicom.uid import UltrasoundImageStorage, UltrasoundMultiFrameImageStorage, generate_uid

import cervikit
from cervikit import colposcopy, labor, ultrasound
from cervikit.core.model_folder import ModelFolder
from cervikit.core.tables import write_table
from cervikit.ultrasound.classes import NAMES
from cervikit.ultrasound.finding import Stroke
from cervikit.ultrasound.phantom import Phantom
from cervikit.ultrasound.phantom_scan import scan
from cervikit.ultrasound.scan_area import find_scan_areas
from cervikit.web.app import create_app
from cervikit.web.workspace import Workspace

OUT = Path(__file__).with_name("0.2.0")
MM_PER_PIXEL = 0.48
PHANTOM = Phantom(length=33, turn=12, bladder=7, size=(204, 138), mm_per_pixel=(MM_PER_PIXEL, MM_PER_PIXEL))
PHOTO_SIZE = (160, 120)
TOY_CARD = {"training_data": "none: the network was written down, for tests", "limits": ["It knows one picture."]}


def save_image(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, optimize=True)


def save_json(path, content):
    path.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


def save_rows(path, rows):
    write_table(path, list(rows[0]), rows)


def save_dicom(path, pixels):
    """A still (height, width) or a cine (frames, height, width), with a scale and a made-up patient."""
    height, width = pixels.shape[-2:]
    region = Dataset()
    region.RegionSpatialFormat = 1
    region.RegionDataType = 1
    region.RegionLocationMinX0 = 0
    region.RegionLocationMinY0 = 0
    region.RegionLocationMaxX1 = width - 1
    region.RegionLocationMaxY1 = height - 1
    region.PhysicalUnitsXDirection = region.PhysicalUnitsYDirection = 3  # centimetres
    region.PhysicalDeltaX = region.PhysicalDeltaY = MM_PER_PIXEL / 10

    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.SOPClassUID = UltrasoundImageStorage
    if pixels.ndim == 3:
        dataset.SOPClassUID = UltrasoundMultiFrameImageStorage
        dataset.FrameTime = 100
    dataset.Modality = "US"
    dataset.PatientName = "Simulated^Phantom"
    dataset.PatientID = "phantom"
    dataset.StudyInstanceUID = generate_uid(entropy_srcs=["study"])
    dataset.SeriesInstanceUID = generate_uid(entropy_srcs=["series"])
    dataset.SOPInstanceUID = generate_uid(entropy_srcs=[path.name])
    dataset.SequenceOfUltrasoundRegions = [region]
    dataset.set_pixel_data(pixels, "MONOCHROME2", 8, generate_instance_uid=False)
    dataset.save_as(path, enforce_file_format=True)


def scanned(seed):
    """A phantom's image, in few grey levels so that it is small on disk."""
    return scan(PHANTOM, seed).pixels & 0b11110000


def toy_segmenter(mask, classes, channels):
    """An ONNX network that favours the classes of `mask`, and that the image sways a little."""
    height, width = mask.shape
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 17]>
        toy (float[N, {channels}, {height}, {width}] image) => (float[N, {classes}, {height}, {width}] probabilities) {{
            values = Cast<to = 6>(mask)
            matches = Equal(values, classes)
            one_hot = Cast<to = 1>(matches)
            prior = Mul(one_hot, certainty)
            sway = Conv(image, weights)
            scores = Add(prior, sway)
            probabilities = Softmax<axis = 1>(scores)
        }}""")
    constants = {
        "mask": mask[None, None],
        "classes": np.arange(classes, dtype=np.int32).reshape(1, classes, 1, 1),
        "certainty": np.array(8, np.float32),
        "weights": np.random.default_rng(0).normal(0, 0.5, (classes, channels, 1, 1)).astype(np.float32),
    }
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
    return model.SerializeToString()


def toy_aligner():
    """An ONNX network whose flow is the difference between its two images."""
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        toy (float[N, 2, H, W] pair) => (float[N, 2, H, W] flow) <float[2, 2, 1, 1] weights = {1, -1, -2, 2}> {
            flow = Conv(pair, weights)
        }""")
    return model.SerializeToString()


def write_labor(folder):
    """Two models, their predictions for three other births, and the contractions in two traces."""
    cohort = labor.simulate(60, seed=1)
    labor.simulate(3, folder / "cohort", seed=2)
    for method in ("default", "paper"):
        model = labor.fit(cohort.exams, folder / f"model-{method}", births=cohort.births, method=method)
        predictions = labor.predict(folder / "cohort/exams.csv", model=model, births=folder / "cohort/births.csv")
        save_rows(folder / f"predictions-{method}.csv", predictions.rows)

    seconds = np.arange(1200)
    (folder / "traces").mkdir()
    for name, period_s in (("early", 300), ("late", 200)):
        from_peak_s = seconds % period_s - period_s / 2
        noise = np.random.default_rng(period_s).normal(0, 0.5, len(seconds))
        pressures = 12 + 45 * np.exp(-((from_peak_s / 25) ** 2)) + noise
        rows = [{"time": second, "pressure": round(float(value), 1)} for second, value in enumerate(pressures)]
        save_rows(folder / f"traces/{name}.csv", rows)
    labor.contractions(folder / "traces", folder / "contractions")


def write_scans(folder):
    """Each file is named after the review that it gets."""
    for seed, name in enumerate(("rejected", "reversed", "painted", "ruler", "copy-accepted", "unreviewed")):
        save_image(folder / f"{name}.png", scanned(seed))
    shutil.copy(folder / "copy-accepted.png", folder / "copy-rejected.png")
    save_image(folder / "by-hand.png", scanned(6)[::-1])  # upside down, and so refused
    save_dicom(folder / "accepted.dcm", scanned(7))
    save_dicom(folder / "dragged.dcm", scanned(8))
    save_dicom(folder / "cine.dcm", np.stack([scanned(9), scanned(1), scanned(2)]))
    (folder / "truncated.png").write_bytes((folder / "rejected.png").read_bytes()[:500])


def review_scans(results):
    def review(file, change, frame=0):
        (record,) = [record for record in results.records.values() if (record.file, record.frame) == (file, frame)]
        results.save(record, change(results.finding(record)))

    def accept(finding):
        return finding.with_verdict("accepted")

    def reject(finding):
        return finding.with_verdict("rejected")

    def drag_external_os(finding):
        shares = np.linspace(0, 1, len(finding.trace))[:, None]
        return finding.with_trace(finding.trace + shares * (-9, 3))

    def erase_external_os(finding):
        x, y = finding.trace[-1]
        return finding.with_strokes([Stroke(0, 9, [(x, y - 30), (x, y + 45)])])

    review("accepted.dcm", accept)
    review("rejected.png", reject)
    review("dragged.dcm", drag_external_os)
    review("reversed.png", lambda finding: finding.with_trace(finding.trace[::-1]))
    review("painted.png", erase_external_os)
    review("by-hand.png", lambda finding: accept(finding.with_trace([(70, 60), (100, 68), (130, 64)])))
    review("ruler.png", lambda finding: finding.with_ruler([(20, 30), (20, 110)], 40))
    review("cine.dcm", reject, frame=0)
    review("cine.dcm", lambda finding: accept(drag_external_os(finding)), frame=2)
    review("copy-accepted.png", accept)
    review("copy-rejected.png", reject)


def write_ultrasound(folder):
    """A reviewed folder of results with its inputs."""
    write_scans(folder / "scans")
    scaled = [path.name for path in sorted(folder.glob("scans/*.png")) if path.name != "ruler.png"]
    save_rows(folder / "scales.csv", [{"file": name, "mm_per_pixel": MM_PER_PIXEL} for name in scaled])
    ultrasound.measure(folder / "scans", folder / "results", scales=folder / "scales.csv", dicom=True)
    results = ultrasound.Results(folder / "results")
    review_scans(results)
    save_rows(folder / "reviewed-table.csv", results.rows())


def write_ultrasound_model(folder):
    """A model, and what it makes of one image. That is large enough for its speckle to be seen."""
    scale = MM_PER_PIXEL / 2
    scanned_finely = scan(replace(PHANTOM, size=(408, 276), mm_per_pixel=(scale, scale)), seed=1)
    save_image(folder / "model-image.png", scanned_finely.pixels)
    (area,) = find_scan_areas(scanned_finely.pixels)
    size = (84, 54)
    mask = cv2.resize(scanned_finely.mask[area.box.slices], size, interpolation=cv2.INTER_NEAREST)
    card = TOY_CARD | {
        "name": "toy",
        "task": "ultrasound segmentation",
        "classes": NAMES,
        "preprocessing": {"size": size, "normalisation": "bright end", "mirror": False},
        "networks": ["network.onnx"],
        "calibration": {"error_per_doubt": 2.0, "refuse_above": 0.186},
    }
    ModelFolder.write(folder / "model", card, {"network.onnx": toy_segmenter(mask, len(NAMES), channels=1)})
    model = ultrasound.Model(folder / "model")
    measured = ultrasound.measure_image(folder / "model-image.png", scale, model=model)
    save_image(folder / "model-mask.png", measured.mask)
    save_json(folder / "model-values.json", measured.values)


def write_colposcopy(folder):
    """An aligned sequence and its outlines with their inputs, and two models."""
    exam = colposcopy.simulate(size=PHOTO_SIZE, frames=3, motion=0.5, seed=3)
    for number, frame in enumerate(exam.frames):
        save_image(folder / f"exam/frame{number}.png", frame)
    save_image(folder / "lesion.png", exam.lesion.astype(np.uint8) * 255)
    regions = {"lesion": folder / "lesion.png"}
    colposcopy.align(folder / "exam", folder / "aligned", interval=30, baseline=1, regions=regions)
    save_json(folder / "lesion-curve.json", colposcopy.region_curve(folder / "aligned/exam", exam.lesion))
    colposcopy.segment(folder / "exam", folder / "outlines")

    size = (48, 32)
    mask = cv2.resize(colposcopy.segment_image(exam.frames[0]), size, interpolation=cv2.INTER_NEAREST)
    card = TOY_CARD | {
        "name": "toy segmenter",
        "task": "cervix segmentation",
        "classes": ["background", "cervix"],
        "preprocessing": {"size": size},
    }
    ModelFolder.write(folder / "segmenter", card, {"network.onnx": toy_segmenter(mask, classes=2, channels=3)})
    outline = colposcopy.segment_image(exam.frames[0], model=colposcopy.Segmenter(folder / "segmenter"))
    save_image(folder / "segmenter-mask.png", outline)

    card = TOY_CARD | {"name": "toy aligner", "task": "colposcopy registration", "preprocessing": {"size": (16, 12)}}
    aligner = ModelFolder.write(folder / "aligner", card, {"grey.onnx": toy_aligner()})
    fixed, moving = (cv2.resize(frame, (16, 12)) for frame in exam.frames[:2])
    np.save(folder / "aligner-images.npy", [fixed, moving])
    np.save(folder / "aligner-flow.npy", colposcopy.PaperNetwork(aligner.path).flow(fixed, moving, "grey"))


def write_workspace(folder, scans, photos):
    """What the page leaves after two uploads and a review."""
    workspace = Workspace(folder)
    app = create_app(workspace, "token", ["127.0.0.1"], ultrasound.Model(), {})
    api = TestClient(app, base_url="http://127.0.0.1/api", headers={"Authorization": "Bearer token"})

    def upload(instrument, paths, job, options):
        run = "/runs/" + api.post("/runs", json={"instrument": instrument}).raise_for_status().json()["id"]
        for path in paths:
            api.put(f"{run}/files", params={"name": path.name}, content=path.read_bytes()).raise_for_status()
        api.post(f"{run}/{job}", json=options).raise_for_status()
        while api.get(run).json()["state"] == "running":
            time.sleep(0.1)
        return run

    run = upload("ultrasound", scans, "measure", {"mm_per_pixel": MM_PER_PIXEL})
    keys = {image["file"]: image["key"] for image in api.get(f"{run}/images").json()["images"]}
    review = {"trace": [(80, 70), (135, 62)], "verdict": "accepted"}
    api.post(f"{run}/images/{keys['dragged.dcm']}/review", json=review).raise_for_status()
    upload("colposcopy", photos, "align", {"baseline": 1, "interval": 30})
    workspace.close()


def write_examples(path):
    """The Python and shell examples of the release's manual, in order."""
    release = Path(cervikit.__file__).parents[2]
    parts = []
    for page in (release / "README.md", *sorted(release.glob("docs/*.md"))):
        examples = re.findall(r"```(?:python|sh)\n.*?```", page.read_text(encoding="utf-8"), re.DOTALL)
        if examples:
            parts += [f"## {page.name}", *examples]
    path.write_text("\n\n".join(["# The examples in the manual of release 0.2.0", *parts]) + "\n", encoding="utf-8")


def main():
    if cervikit.__version__ != "0.2.0":
        raise SystemExit(f"expected release 0.2.0, not {cervikit.__version__}; see the top of this script")
    shutil.rmtree(OUT, ignore_errors=True)
    write_labor(OUT / "labor")
    write_ultrasound(OUT / "ultrasound")
    write_ultrasound_model(OUT / "ultrasound")
    write_colposcopy(OUT / "colposcopy")
    scans = [OUT / "ultrasound/scans/dragged.dcm", OUT / "ultrasound/scans/unreviewed.png"]
    write_workspace(OUT / "workspace", scans, sorted(OUT.glob("colposcopy/exam/*"))[:2])
    write_examples(OUT / "examples.md")


if __name__ == "__main__":
    main()

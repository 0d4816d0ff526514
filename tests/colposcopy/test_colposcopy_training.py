import json

import numpy as np
import pytest
from helpers import rows_of

from cervikit import colposcopy
from cervikit.colposcopy.commands.train import SCHEME
from cervikit.core.datasets.cases import read_cases
from cervikit.core.images.image import encode_png
from cervikit.core.images.readers import read_image
from cervikit.core.models.fingerprints import fingerprint

torch = pytest.importorskip("torch")


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("Planted")
    for kind in ("images", "masks"):
        (folder / kind).mkdir()
    for seed in range(10):
        made = colposcopy.simulate(size=(128, 96), frames=2, seed=seed)
        (folder / f"images/Planted{seed}.png").write_bytes(encode_png(made.frames[0]))
        (folder / f"masks/Planted{seed}.png").write_bytes(encode_png(made.cervix.view(np.uint8) * 255))
    return folder


@pytest.mark.parametrize(("method", "steps"), [("default", 30), ("paper", 2)])
def test_a_trained_segmenter_is_a_model_folder_without_names(labelled, tmp_path, method, steps):
    training = colposcopy.train_segmenter(
        labelled, tmp_path, method=method, one_image_per_patient=True, size=(96, 64), steps=steps
    )
    assert sorted(row["split"] for row in rows_of(tmp_path / "split.csv")) == ["test"] * 2 + ["train"] * 7 + ["val"]
    assert b"Planted" not in b"".join(path.read_bytes() for path in training.model.iterdir())
    assert colposcopy.Segmenter(tmp_path).folder.card["figures"] == training.figures
    learnt = colposcopy.Segmenter(tmp_path).folder.training_images
    for row in rows_of(tmp_path / "split.csv"):
        assert learnt.include([fingerprint(read_image(labelled / row["file"]).pixels)]) is (row["split"] == "train")
    assert {row["scored_on"] for row in training.figures} == {"held-out images"}
    assert method == "paper" or training.figures[0]["dice"] > 0.8


def test_raters_are_united(labelled, tmp_path):
    squares = [
        {"image_id": 1, "category_id": 5, "rater": x, "segmentation": [[x, 10, x + 20, 10, x + 20, 30, x, 30]]}
        for x in (10, 20, 60)
    ]
    images = [{"id": 1, "file_name": str(labelled / "images/Planted0.png"), "width": 128, "height": 96}]
    (tmp_path / "set.json").write_text(
        json.dumps({"images": images, "annotations": squares, "categories": [{"id": 5, "name": "Cervix"}]})
    )
    assert read_cases(tmp_path / "set.json", SCHEME)[0].mask().sum() == 50 * 20


def test_the_box_cost_is_l1_plus_generalised_iou():
    from cervikit.colposcopy.training.detr import box_costs

    boxes = torch.tensor([[0.5, 0.5, 0.4, 0.2], [0.7, 0.5, 0.4, 0.2], [0.5, 0.9, 0.4, 0.2]])
    assert box_costs(boxes, boxes[0]).tolist() == pytest.approx([0, 0.2 + 1 - 1 / 3, 0.4 + 1 + 1 / 3], abs=1e-6)


def test_the_papers_network_goes_on_from_the_bundled_weights(tmp_path):
    made = colposcopy.write_simulation(tmp_path / "made", size=(256, 192), frames=3, truth=False)
    model = colposcopy.train_aligner(tmp_path / "made/simulated", tmp_path / "run", steps=2).model
    before, after = (colposcopy.PaperNetwork(path).flow(*made.frames[:2], "green") for path in (None, model))
    assert 0 < np.abs(after - before).mean() < 0.5 * np.abs(before).mean()
    inherited, learnt = (colposcopy.PaperNetwork(path).folder.training_images for path in (None, model))
    assert learnt.fingerprints > inherited.fingerprints and learnt.include([fingerprint(made.frames[1])])

import json

import numpy as np
import pytest
from helpers import rows_of

from cervikit import colposcopy
from cervikit.colposcopy.evaluation.dataset import SCHEME
from cervikit.core.datasets.reading import read_cases
from cervikit.core.images.image import encode_png
from cervikit.core.images.readers import read_image
from cervikit.core.models.fingerprints import fingerprint
from cervikit.core.training.run import TrainingRun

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


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_trained_segmenter_is_a_model_folder_without_names(labelled, tmp_path, method):
    training = colposcopy.train_segmenter(
        labelled, tmp_path, method=method, one_image_per_patient=True, size=(96, 64), steps=2
    )
    assert sorted(row["split"] for row in rows_of(tmp_path / "split.csv")) == ["test"] * 2 + ["train"] * 7 + ["val"]
    assert b"Planted" not in b"".join(path.read_bytes() for path in training.model.iterdir())
    assert colposcopy.Segmenter(tmp_path).folder.card["figures"] == training.figures
    learnt = colposcopy.Segmenter(tmp_path).folder.training_images
    for row in rows_of(tmp_path / "split.csv"):
        assert learnt.include([fingerprint(read_image(labelled / row["file"]).pixels)]) is (row["split"] == "train")
    assert {row["scored_on"] for row in training.figures} == {"held-out images"}


def test_the_default_segmenter_learns(labelled, tmp_path):
    counted = []
    training = colposcopy.train_segmenter(
        labelled, tmp_path, one_image_per_patient=True, steps=30, progress=lambda *count: counted.append(count)
    )
    assert counted == [(step, 30) for step in range(1, 31)]
    trained = [score.dice for score in training.split_scores if score.model == "trained"]
    assert len(trained) == 2 and min(trained) > 0.9  # two steps, which outline nearly everything, reach 0.8


def test_both_losses_of_the_detr_fall(labelled, tmp_path):
    from cervikit.colposcopy.training.detr import Detr, box_stage_loss, fit_detr, mask_stage_loss
    from cervikit.colposcopy.training.examples import LabelledPhoto
    from cervikit.colposcopy.training.segmenter import random_batch

    examples = [LabelledPhoto.of(case.image().pixels, case.mask() * 255) for case in read_cases(labelled, SCHEME)]
    size = (64, 64)
    unseen = random_batch(examples[7:], size, np.random.default_rng(0), torch.device("cpu"))
    torch.manual_seed(0)
    network = Detr()

    @torch.no_grad()
    def losses():
        network.train()  # a few steps are too few for batch normalisation's running means
        return box_stage_loss(network, *unseen).item(), mask_stage_loss(network, *unseen).item()

    box_before, mask_before = losses()
    fit_detr(network, examples[:7], size, tmp_path, steps=6, seed=0)
    box_after, mask_after = losses()
    assert box_after < 0.8 * box_before
    assert mask_after < 0.8 * mask_before


def test_a_run_resumes_from_a_checkpoint_folder_with_the_earlier_name(tmp_path):
    run = TrainingRun(tmp_path, "colposcopy train", inputs=[], passed_over=[])
    usual = run.checkpoints(["options", "data"])
    earlier = usual.with_name(usual.name[:12])
    earlier.mkdir(parents=True)
    assert run.checkpoints(["options", "data"]) == earlier != usual
    assert not run.checkpoints(["options", "other data"]).exists()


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
    from cervikit.colposcopy.training.boxes import box_costs

    boxes = torch.tensor([[0.5, 0.5, 0.4, 0.2], [0.7, 0.5, 0.4, 0.2], [0.5, 0.9, 0.4, 0.2]])
    assert box_costs(boxes, boxes[0]).tolist() == pytest.approx([0, 0.2 + 1 - 1 / 3, 0.4 + 1 + 1 / 3], abs=1e-6)


def test_the_papers_network_goes_on_from_the_bundled_weights(tmp_path):
    made = colposcopy.write_simulation(tmp_path / "made", size=(256, 192), frames=3, truth=False)
    model = colposcopy.train_aligner(tmp_path / "made/simulated", tmp_path / "run", steps=2).model
    bundled = colposcopy.PaperNetwork()
    trained = colposcopy.PaperNetwork(model)
    before = bundled.flow(*made.frames[:2], "green")
    after = trained.flow(*made.frames[:2], "green")
    assert 0 < np.abs(after - before).mean() < 0.5 * np.abs(before).mean()
    learnt = trained.folder.training_images
    assert learnt.fingerprints > bundled.folder.training_images.fingerprints
    assert learnt.include([fingerprint(made.frames[1])])

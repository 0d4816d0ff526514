import json

import cv2
import numpy as np
import pytest
from helpers import rows_of

from cervikit import colposcopy
from cervikit.colposcopy.evaluation.dataset import SCHEME
from cervikit.colposcopy.photo import size_of
from cervikit.colposcopy.simulation.phantom import draw_cervix
from cervikit.colposcopy.training.examples import LabelledPhoto
from cervikit.core.datasets.metrics import dice
from cervikit.core.datasets.reading import read_cases
from cervikit.core.errors import CervikitError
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
def test_a_trained_segmenter_is_a_model_folder_without_names(labelled, tmp_path, monkeypatch, method):
    from cervikit.colposcopy.training import detr

    config = tiny_detr().model.config
    monkeypatch.setattr(detr, "paper_config", lambda: config)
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


def tiny_detr(pretrained=None, layer_type="bottleneck"):
    from cervikit.colposcopy.training.detr import Detr, paper_config

    config = paper_config(embedding_size=32, hidden_sizes=[32] * 4, depths=[1] * 4, layer_type=layer_type)
    config.update({"num_queries": 2, "encoder_layers": 1, "decoder_layers": 1})
    torch.manual_seed(0)
    return Detr(config, pretrained)


def test_the_detr_learns_to_outline_a_cervix_wherever_it_lies(tmp_path, monkeypatch):
    from cervikit.colposcopy.training import detr

    examples = []
    for seed, corner in enumerate([(0, 0), (0, 40), (32, 0), (32, 40)] * 3):
        rgb, cervix = draw_cervix((88, 64), np.random.default_rng(seed))
        margins = [(corner[0], 32 - corner[0]), (corner[1], 40 - corner[1])]
        pixels = np.pad(cv2.convertScaleAbs(rgb), [*margins, (0, 0)], constant_values=30)
        examples.append(LabelledPhoto.of(pixels, np.pad(cervix, margins).astype(np.uint8) * 255))
    training, unseen = examples[:8], examples[8:]
    size = (64, 64)
    images = torch.tensor(np.array([example.photo.network_input(size) for example in unseen]))
    masks = torch.tensor(np.array([cv2.resize(example.mask, size) / 255 for example in training], np.float32))
    inputs = torch.tensor(np.array([example.photo.network_input(size) for example in training]))

    def unaltered_batch(_examples, _size, rng, device):
        """Augmented views would take several times as many steps."""
        chosen = rng.integers(len(training), size=4)
        return inputs[chosen].to(device), masks[chosen].to(device)

    monkeypatch.setattr(detr, "random_batch", unaltered_batch)
    network = tiny_detr(layer_type="basic")

    def mean_dice(maps):
        found = [cv2.resize(scores, size_of(unseen[0].mask)) > 0 for scores in maps]
        return np.mean([dice(mask, example.mask > 0) for mask, example in zip(found, unseen, strict=True)])

    @torch.no_grad()
    def network_dice():
        return mean_dice(network.eval()(images)[:, 1].numpy())

    untrained = network_dice()
    detr.fit_detr(network, training, size, tmp_path, steps=130, seed=0)
    average = mean_dice([np.mean([example.mask for example in training], axis=0) - 127] * len(unseen))
    assert network_dice() > max(0.8, untrained + 0.2, average + 0.2)


def test_the_detrs_resnet_takes_weights_under_either_models_names(tmp_path):
    from safetensors.torch import save_file

    def resnet_of(network):
        return network.resnet.state_dict()

    weights = {name: torch.rand_like(tensor) for name, tensor in resnet_of(tiny_detr()).items()}
    timm_names = {
        "embedder.embedder.convolution": "conv1",
        "embedder.embedder.normalization": "bn1",
        "shortcut.convolution": "downsample.0",
        "shortcut.normalization": "downsample.1",
    }
    for index in range(4):
        timm_names[f"encoder.stages.{index}.layers"] = f"layer{index + 1}"
        timm_names[f"layer.{index}.convolution"] = f"conv{index + 1}"
        timm_names[f"layer.{index}.normalization"] = f"bn{index + 1}"

    def in_detr(name):
        for ours, timms in timm_names.items():
            name = name.replace(ours, timms)
        return f"model.backbone.conv_encoder.model.{name}"

    for renamed in (in_detr, "resnet.{}".format):
        save_file({renamed(name): tensor for name, tensor in weights.items()}, tmp_path / "model.safetensors")
        loaded = resnet_of(tiny_detr(tmp_path))
        assert all(torch.equal(loaded[name], tensor) for name, tensor in weights.items())


def test_a_backbone_of_another_model_is_refused(labelled, tmp_path):
    from safetensors.torch import save_file

    save_file({"other": torch.zeros(1)}, tmp_path / "model.safetensors")
    with pytest.raises(CervikitError, match="expected a copy of the model facebook/detr-resnet-50"):
        colposcopy.train_segmenter(
            labelled, tmp_path / "run", method="paper", one_image_per_patient=True, backbone=tmp_path
        )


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


def test_the_detrs_label_is_the_box_around_the_mask_or_nothing():
    from cervikit.colposcopy.training.detr import labels_of

    mask = torch.zeros(10, 20)
    assert [len(part) for part in labels_of(mask).values()] == [0, 0, 0]
    mask[2:4, 10:20] = 1
    assert labels_of(mask)["boxes"].tolist() == [pytest.approx([0.75, 0.3, 0.5, 0.2])]


def test_the_papers_network_goes_on_from_the_bundled_weights(tmp_path):
    made = colposcopy.write_simulation(tmp_path / "made", size=(256, 192), frames=3, truth=False)
    model = colposcopy.train_aligner(tmp_path / "made/simulated", tmp_path / "run", steps=2).model
    bundled = colposcopy.PaperNetwork()
    trained = colposcopy.PaperNetwork(model)
    pair = [bundled.fitted(frame)[0] for frame in made.frames[:2]]
    before = bundled.flow(*pair, "green")
    after = trained.flow(*pair, "green")
    assert 0 < np.abs(after - before).mean() < 0.5 * np.abs(before).mean()
    learnt = trained.folder.training_images
    assert learnt.fingerprints > bundled.folder.training_images.fingerprints
    assert learnt.include([fingerprint(made.frames[1])])

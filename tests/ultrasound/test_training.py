import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import PLANTED, cli, cli_in_process, rows_of, save

torch = pytest.importorskip("torch")

from cervikit import CervikitError
from cervikit.core.images.readers import read_image
from cervikit.core.models.fingerprints import fingerprint
from cervikit.core.models.onnx_network import OnnxNetwork
from cervikit.core.training import loop
from cervikit.core.training.export import Probabilities, to_onnx
from cervikit.ultrasound import Model, measure_image, measure_mask, study
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.classes import CANAL, LIPS
from cervikit.ultrasound.segmentation.mask_ensemble import Prediction
from cervikit.ultrasound.simulation.scan import scan
from cervikit.ultrasound.training import paper
from cervikit.ultrasound.training.architectures import Settings, search_space
from cervikit.ultrasound.training.augment import random_view
from cervikit.ultrasound.training.bank import BANKED_VIEW, fill_bank
from cervikit.ultrasound.training.deform import Deformation
from cervikit.ultrasound.training.examples import make_example, phantom_examples
from cervikit.ultrasound.training.fitting import fit_head
from cervikit.ultrasound.training.loss import forgive_unlabelled, one_hot, segmentation_loss
from cervikit.ultrasound.training.network import Head
from cervikit.ultrasound.training.options import ARCHITECTURES
from cervikit.ultrasound.training.pool import Pool


@pytest.fixture(scope="module")
def labelled_set(tmp_path_factory, scanned):
    """Six patients, one of them unlabelled, with identifiers in every name."""
    folder = tmp_path_factory.mktemp(PLANTED[0])
    for index in range(6):
        drawn = scan(replace(scanned.phantom, length=24 + 2 * index), index)
        save(folder / f"images/{PLANTED[1]}{index}.png", drawn.pixels)
        if index:
            save(folder / f"masks/{PLANTED[1]}{index}.png", drawn.mask)
    (folder / "patients.csv").write_text(
        "file,patient\n" + "".join(f"{PLANTED[1]}{n}.png,{PLANTED[2]}-{n}\n" for n in range(6))
    )
    return folder


def assert_knows_its_training_images(run, labelled_set, *, unlabelled_too=True):
    learnt = Model(run).folder.training_images
    for row in rows_of(run / "split.csv"):
        has_mask = (labelled_set / row["file"].replace("images", "masks")).exists()
        expected = row["split"] == "train" and (has_mask or unlabelled_too)
        assert learnt.include([fingerprint(read_image(labelled_set / row["file"]).pixels)]) is expected


def assert_shareable(model):
    content = b"".join(path.read_bytes() for path in model.iterdir())
    for secret in (*PLANTED, str(Path(torch.__file__).parent), str(model.parent)):
        assert secret.encode() not in content


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_each_architecture_exports_to_the_same_probabilities(architecture):
    network = Settings(architecture).network().eval()
    images = np.random.default_rng(0).random((2, 1, 256, 256), np.float32)
    content = to_onnx(Probabilities(network), images[:1], batch=1).content
    with torch.no_grad():
        expected = network(torch.from_numpy(images[1:])).softmax(1).numpy()
    assert np.abs(OnnxNetwork(content, "", 1)(images[1:])[0] - expected).max() < 1e-3


def test_the_search_covers_the_papers_grid():
    assert len({trial.label for trial in search_space("unet")}) == 16
    assert len({trial.label for trial in search_space("residual-unet")}) == 32


def test_training_stops_after_five_epochs_without_a_better_loss():
    assert [paper.has_stalled([3, 1, 2, 2, 1, 2, 2][:count]) for count in (5, 6, 7)] == [False, False, True]
    assert not paper.has_stalled([3, 1, 2, 2, 2, 2, 0.9])


def test_the_majority_wins_and_a_tie_goes_to_the_highest_mean_probability():
    outvoted = [[0.45, 0.55, 0, 0, 0], [0.45, 0.55, 0, 0, 0], [1, 0, 0, 0, 0]]
    tied = [[0.6, 0, 0.4, 0, 0], [0, 0.6, 0.4, 0, 0], [0, 0, 1, 0, 0]]
    members = np.stack([outvoted, tied], axis=-1)[:, :, None].astype(np.float32)
    assert Prediction(members, None, vote=True).mask((2, 1)).tolist() == [[1, 2]]


def test_a_class_that_was_not_labelled_is_partly_forgiven_where_it_could_be():
    predicted = one_hot(torch.tensor([[[4, 4, 3, 2, 1, 3]]]))
    truth = one_hot(torch.tensor([[[1, 2, 2, 1, 1, 3]]]))
    forgiven = forgive_unlabelled(predicted, truth, torch.tensor([[True, True, True, False, False]]))
    assert (forgiven * truth).sum(1).flatten().tolist() == pytest.approx([0.25, 0, 0.25, 0, 1, 1])


def test_an_unlabelled_canal_is_never_the_safe_guess_at_an_os():
    equally_likely_truths = torch.arange(3).repeat_interleave(8).reshape(3, 1, 8).expand(3, 8, 8)
    labelled = torch.tensor([[True, True, True, False, False]] * 3)

    def loss_of(logits):
        everywhere = torch.tensor(logits)[:, None, None].expand(3, 5, 8, 8)
        return segmentation_loss(everywhere, one_hot(equally_likely_truths), labelled)

    assert loss_of([9.0, 9, 9, 0, 0]) < loss_of([0.0, 0, 0, 9, 0])


@pytest.mark.parametrize(
    ("deformation", "share"),
    [({"length": 0.5}, 0.5), ({"funnel_length": 0.4, "funnel_width": 0.35}, 0.6), ({"lumen_width": 0.25}, 0)],
)
def test_a_deformed_mask_has_the_intended_length(scanned, deformation, share):
    example = make_example(scanned.pixels, scanned.mask)
    y, x = np.indices(example.mask.shape, np.float32)
    mask = Deformation(**deformation).apply(example, x, y, np.random.default_rng(0)).mask
    assert measure_mask(mask).length_px / curves.length(example.canal) == pytest.approx(share, abs=0.03)


def test_a_training_views_canal_lies_where_its_lips_meet(scanned):
    """Through every deformation, warp, window and mirroring."""
    example = make_example(scanned.pixels, scanned.mask)
    checked = 0
    for seed in range(60):
        view = random_view(example, np.random.default_rng(seed))
        x, y = view.canal[len(view.canal) // 2]
        if not (5 < x < view.mask.shape[1] - 5 and 5 < y < view.mask.shape[0] - 5):
            continue
        around = set(view.mask[round(y) - 3 : round(y) + 4, round(x) - 3 : round(x) + 4].ravel())
        assert CANAL in around or around >= set(LIPS), seed
        checked += 1
    assert checked >= 50


@pytest.mark.parametrize("flip", [np.s_[::-1], np.s_[:, ::-1], np.s_[::-1, ::-1]])
def test_an_example_is_stored_upright_with_the_uterus_on_the_left(scanned, flip):
    upright = make_example(scanned.pixels, scanned.mask)
    flipped = make_example(scanned.pixels[flip].copy(), scanned.mask[flip].copy())
    assert flipped.canal == pytest.approx(upright.canal, abs=3)


class Killed(Exception):
    pass


def kill_after_first_checkpoint(monkeypatch, module):
    original = module.save_checkpoint

    def save_and_die(*arguments):
        original(*arguments)
        monkeypatch.setattr(module, "save_checkpoint", original)
        raise Killed

    monkeypatch.setattr(module, "save_checkpoint", save_and_die)


def same_weights(first, second):
    return all(map(torch.equal, first.state_dict().values(), second.state_dict().values()))


def test_the_default_network_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_EVERY", 2)
    bank = np.empty(8, BANKED_VIEW)
    fill_bank(bank, Pool(phantom_examples(3, 0), [1, 1, 1]), Model().network.backbone, seed=0)

    def draw(rng, count):
        return rng.choice(bank, count)

    def untrained():
        torch.manual_seed(0)
        return Head()

    def fit(name, progress=False):
        network = untrained()
        fit_head(network, draw, tmp_path / name, steps=4, learning_rate=1e-3, seed=0, progress=progress)
        return network

    uninterrupted = fit("a")
    assert not torch.equal(uninterrupted.classify.weight, untrained().classify.weight)
    kill_after_first_checkpoint(monkeypatch, loop)
    with pytest.raises(Killed):
        fit("b")
    counted = []
    resumed = fit("b", progress=lambda done, total: counted.append((done, total)))
    assert counted == [(1, 2), (2, 2)]  # starting again would give the same weights too
    assert same_weights(resumed, uninterrupted)


@pytest.mark.parametrize("optimiser", ["adam", "sgd"])
def test_a_paper_network_learns_and_resumes_to_the_same_weights(tmp_path, monkeypatch, scanned, optimiser):
    samples = [paper.Sample.of(scanned.pixels, scanned.mask, (True,) * 5)] * 4

    def fit(name, progress=False):
        settings = Settings("unet", optimiser, 0.01)
        return paper.fit_paper_network(
            settings, samples, samples[:1], tmp_path / name, epochs=4, seed=0, progress=progress
        )

    uninterrupted = fit("a")
    assert uninterrupted.history[-1].validation_loss < uninterrupted.history[0].validation_loss
    kill_after_first_checkpoint(monkeypatch, paper)
    with pytest.raises(Killed):
        fit("b")
    counted = []
    resumed = fit("b", progress=lambda done, total: counted.append((done, total)))
    assert counted == [(1, 3), (2, 3), (3, 3)]
    assert same_weights(resumed.network, uninterrupted.network)
    assert resumed.history == uninterrupted.history


def test_a_searched_ensemble_from_the_command_line(tmp_path, labelled_set):
    out = tmp_path / "run"
    arguments = "--architecture", "unet", "--architecture", "segresnet", "--epochs", 1, "--search", "--trials", 2
    done = cli_in_process("ultrasound", "train", labelled_set, "--out", out, *arguments)
    assert done.returncode == 0, done.stderr
    trials = rows_of(out / "epochs.csv")
    card = json.loads((out / "model/card.json").read_text())
    assert len(trials) == 4
    assert_knows_its_training_images(out, labelled_set, unlabelled_too=False)
    assert card["members"][0]["validation_dice"] == pytest.approx(
        max(float(row["validation_dice"]) for row in trials[:2]), abs=1e-4
    )
    assert_shareable(out / "model")
    models = [out / "model", out / "members/unet", None]
    scored = study.compare(labelled_set, tmp_path / "scores", models=models, patients=out / "split.csv", split="test")
    assert [row["images"] for row in scored.models] == [1, 1, 1]
    done = cli("ultrasound", "measure", labelled_set / "images", "--model", out / "model", "--out", tmp_path / "run2")
    assert done.returncode == 0, done.stderr


def test_fine_tuning_gives_a_model_that_measures(tmp_path, labelled_set, scanned):
    training = study.train(labelled_set, tmp_path, study.TrainingOptions(steps=4), labelled_by="a simulator")
    model = Model(training.model)
    assert measure_image(scanned.pixels, 0.18, model=model).length_mm == pytest.approx(33, abs=2)
    assert model.folder.card["files"] != Model().folder.card["files"]
    assert [(row["split"], row["model"]) for row in model.folder.card["figures"]][2:] == [
        ("test", "before"),
        ("test", "trained"),
    ]
    assert sorted(path.stem for path in tmp_path.glob("checkpoints/*/*")) == [
        "labelled0",
        "labelled1",
        "unlabelled0",
        "unlabelled1",
    ]
    assert_knows_its_training_images(tmp_path, labelled_set)
    assert model.folder.training_images.fingerprints > Model().folder.training_images.fingerprints
    assert_shareable(training.model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"architectures": ("vit",)}, "an architecture among"),
        ({"search": True}, "only to the paper's networks"),
        ({"steps": 0}, "above 0"),
        ({"architectures": ("unet",), "steps": 5}, "only to fine-tuning"),
    ],
)
def test_options_that_make_no_sense_are_refused(options, message):
    with pytest.raises(CervikitError, match=message):
        study.TrainingOptions(**options)

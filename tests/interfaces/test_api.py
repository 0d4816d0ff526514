import io
import re
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from helpers import PLANTED, dicom, rows_of, save, whole

from cervikit import ultrasound
from cervikit.core.images.image import encode_png
from cervikit.ultrasound import study


def test_every_route_and_method_checks_the_token_host_and_origin(server):
    described = server.start().api.get(f"{server.origin}/openapi.json").json()["paths"]
    paths = [
        "/",
        "/openapi.json",
        "/static/main.js",
        "/nowhere",
        *(re.sub(r"\{\w+\}", "1", path) for path in described),
    ]
    good = {"Authorization": f"Bearer {server.token}"}
    attempts = [({}, 401), ({"Authorization": "Bearer é".encode()}, 401), (good | {"Host": "cervikit.example"}, 403)]
    attempts += [
        (good | {"Origin": origin}, 403) for origin in ("null", "http://127.0.0.1:1", server.origin + ".example")
    ]
    with httpx.Client(base_url=server.origin, trust_env=False) as client:
        for path in paths:
            for method in ("GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"):
                assert [client.request(method, path, headers=headers).status_code for headers, _ in attempts] == [
                    status for _, status in attempts
                ]
        assert client.get("/", headers=good | {"Origin": server.origin}).status_code == 200 and len(described) > 15


def test_sizes_are_limited_before_the_body_is_read(server):
    host = server.start().origin.removeprefix("http://")
    with socket.create_connection(("127.0.0.1", int(host.split(":")[1]))) as connection:
        connection.sendall(
            f"POST /api/ultrasound/measure?token={server.token} HTTP/1.1\r\n"
            f"Host: {host}\r\nContent-Length: 9000000000\r\n\r\n".encode()
        )
        assert b" 413 " in connection.recv(100)
    assert (
        server.api.post(
            "/labor/follow", content=iter([b" " * 100_000] * 81), headers={"Content-Type": "application/json"}
        ).status_code
        == 413
    )


def test_eight_clients_get_pythons_result_and_nothing_is_kept(server, scanned):
    images, api = [encode_png(np.ascontiguousarray(scanned.pixels[:, ::step])) for step in (1, -1)], server.start().api
    with ThreadPoolExecutor(8) as pool:
        answers = list(
            pool.map(
                lambda number: api.post("/ultrasound/measure?mm_per_pixel=0.18", content=images[number % 2]).json(),
                range(48),
            )
        )
    assert (
        answers == answers[:2] * 24
        and ultrasound.measure_image(scanned.pixels, 0.18).values.items() <= answers[0].items()
    )
    assert "damaged" in api.post("/ultrasound/measure", content=b"no image").json()["detail"]
    assert not list(server.workspace.glob("*/*"))


def test_names_never_become_paths_and_stay_out_of_a_dataset(server, scanned, tmp_path):
    content = dicom(tmp_path / "a.dcm", scanned.pixels, whole(scanned.pixels, 0.18)).read_bytes()
    names = ["../../Jane Roe.dcm", f"{tmp_path}/Jane Roe", "=Jane Roe\\..\\x.dcm"]
    run = server.start().upload("ultrasound", dict.fromkeys(names, content) | {"notes.docx": b"x" * 500})
    assert server.finished(run) == "done" and not [path for path in tmp_path.rglob("*") if "Roe" in path.name]
    images = server.api.get(f"{run}/images").json()["images"]
    assert sorted(image["file"] for image in images) == sorted(names)
    assert "has been accepted" in server.api.get(f"{run}/dataset.zip").json()["detail"]
    for image, verdict in zip(images, ("accepted", "accepted", "rejected"), strict=True):
        server.api.post(f"{run}/images/{image['key']}/review", json={"verdict": verdict}).raise_for_status()
    assert "'=Jane" in server.api.get(f"{run}/measurements.csv").text
    archive = server.api.get(f"{run}/dataset.zip").content
    assert not any(text.encode() in archive for text in ("Roe", *PLANTED))
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path / "set")
    assert study.train(tmp_path / "set", tmp_path / "run", check_only=True).splits[0]["labelled"] == 2


def test_a_job_is_cancelled_and_continued(server, scanned):
    # The scans keep the job busy until it is cancelled. A blank picture is refused at once.
    pictures = [encode_png(scanned.pixels)] * 20 + [encode_png(np.zeros_like(scanned.pixels))] * 40
    run = server.start().upload("ultrasound", {f"{number}.png": content for number, content in enumerate(pictures)})
    server.api.post(f"{run}/cancel")
    assert server.finished(run) == "cancelled" and len(list(server.workspace.glob("*/results/records/*"))) < 60
    server.api.post(f"{run}/measure", json={})
    assert server.finished(run) == "done" and server.api.get(f"{run}/images").json()["total"] == 60


def test_a_review_outlasts_a_rerun_and_is_bound_to_the_images_content(scanned, tmp_path):
    image, out = save(tmp_path / "in/a.png", scanned.pixels), tmp_path / "out"
    automatic = ultrasound.measure(image, out).rows[0]
    results = ultrasound.Results(out)
    (record,) = results.records.values()
    assert results.finding(record).values["length_px"] == pytest.approx(automatic["length_px"], abs=0.02)
    results.save(
        record, results.finding(record).with_trace([(100, 100), (130, 140), (180, 140)]).with_verdict("accepted")
    )
    row = ultrasound.measure(image, out, mm_per_pixel=(0.2, 0.1)).rows[0]
    assert (row["review"], row["reviewed_length_px"], row["reviewed_length_mm"]) == (
        "accepted",
        100,
        round(np.hypot(6, 4) + 10, 2),
    )
    assert rows_of(out / "reviews/reviews.csv")[0]["reviewed_short"] == "true"
    save(image, scanned.pixels[:, ::-1])
    assert ultrasound.measure(image, out).rows[0]["review"] is None
    save(image, scanned.pixels)
    assert ultrasound.measure(image, out).rows[0]["review"] == "accepted"


def test_the_mask_follows_a_dragged_os(scanned, tmp_path):
    ultrasound.measure(save(tmp_path / "a.png", scanned.pixels), tmp_path / "out", mm_per_pixel=0.18)
    results = ultrasound.Results(tmp_path / "out")
    finding = results.finding(*results.records.values())
    dragged = finding.with_trace(finding.trace[: len(finding.trace) * 3 // 4])
    assert dragged.shape().length_mm == pytest.approx(dragged.values["length_mm"], abs=1)

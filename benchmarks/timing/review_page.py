"""The review page on 5,000 results, half of them reviewed: from a key to the next image on the screen."""

import os
import shutil
import statistics
import time
from dataclasses import replace

from playwright.sync_api import sync_playwright
from serving import BROWSER_FLAGS, Server

from cervikit import ultrasound
from cervikit.core.files import hash_json
from cervikit.ultrasound.results.publish import publish_review

RESULTS = 5000
FILES_IN_A_VISIT = 3
PRESSES = 20
LOOK_MS = 1000  # a quick reader's time on an image
_UNTIL_NEXT_IS_PAINTED = """async (key) => {
    const title = () => document.querySelector(".panel h2").textContent;
    const frame = () => new Promise(requestAnimationFrame);
    const before = title();
    const started = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    while (title() === before || !document.querySelector("img[alt=Scan]")?.complete) await frame();
    await frame();
    return performance.now() - started;
}"""


def large_results(bench):
    """A few real results, repeated under other names and content hashes."""
    out = bench.fresh()
    ultrasound.measure(sorted(bench.data.glob("fugc/**/unlabeled_data/images/*"))[::20], out, mm_per_pixel=0.12)
    measured = [record for record in ultrasound.Results(out).records.values() if record.status == "measured"]
    for number in range(RESULTS):
        record = measured[number % len(measured)]
        outputs = {kind: name.replace("/", f"/{number}-") for kind, name in record.outputs.items()}
        for kind, name in outputs.items():
            os.link(out / record.outputs[kind], out / name)
        visit = number // FILES_IN_A_VISIT
        values = record.values | {"study_key": f"study {visit}", "patient_key": f"patient {visit}"}
        replace(record, file=f"{number}.png", content_hash=hash_json(number), outputs=outputs, values=values).save(out)
    results = ultrasound.Results(out, "reader A")
    for record in [record for record in results.records.values() if record.status == "measured"][::2]:
        finding = results.own_finding(record).with_verdict("accepted")
        results.reviews.save(record, finding, results.copies(record), results.author)
    results.refresh()
    publish_review(results, None)
    return out


def run(bench):
    server = Server(bench.fresh() / "workspace").start(large_results(bench), "--reader", "reader A")
    try:
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=BROWSER_FLAGS).new_page()
            started = time.perf_counter()
            page.goto(server.address)
            page.wait_for_selector("#length", timeout=120_000)
            print(f"opening {RESULTS} results: {time.perf_counter() - started:.1f} s")
            for key, look_ms in (("a", LOOK_MS), ("ArrowDown", LOOK_MS), ("ArrowDown", 0), ("a", 0)):
                times = []
                for _ in range(PRESSES):
                    page.wait_for_timeout(look_ms)
                    times.append(page.evaluate(_UNTIL_NEXT_IS_PAINTED, key))
                print(f"{key} after {look_ms} ms: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms")
        run_path = f"/runs/{server.api.get('/runs').json()['runs'][0]['id']}"
        image = f"{run_path}/images/{server.api.get(f'{run_path}/images').json()['images'][-1]['key']}"
        ways = {
            "reading an image": lambda: server.api.get(image).raise_for_status(),
            "a verdict, with every table and the report": lambda: server.api.post(
                f"{image}/review", json={"verdict": "accepted"}
            ).raise_for_status(),
        }
        bench.compare("HTTP", ways, rounds=7)
    finally:
        server.kill()

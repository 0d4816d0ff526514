"""How time and memory grow with the job, and what a second core and a restart save."""

import time
from itertools import cycle, islice

from cervikit import labor


def run(bench):
    files, folders = sorted(bench.data.glob("fugc/**/unlabeled_data/images/*")), {}
    for count in (2000, 20_000):
        folders[count] = bench.fresh()
        for number, path in enumerate(islice(cycle(files), count)):
            (folders[count] / f"{number}{path.suffix}").symlink_to(path)
        bench.watched(f"{count} images", "ultrasound", "measure", folders[count])
    command = "ultrasound", "measure", folders[2000]
    bench.watched("2000 images on one core", *command, cores="0")
    process = bench.start(*command, out=(out := bench.fresh()))
    while len(list(out.glob("records/*.json"))) < 1400:
        time.sleep(0.1)
    process.kill()
    process.wait()
    bench.watched("2000 images, again after a kill at 70%", *command, out=out)
    for births in (8022, 80_220):
        labor.simulate(births, folder := bench.fresh())
        bench.watched(f"fit, {births} births", "labor", "fit", folder / "exams.csv", "--births", folder / "births.csv")

"""Time every feature through Python, the command line and HTTP, beside its peer. Run it on a quiet machine.

python benchmarks/speed.py DATA [--gpflow PYTHON] [--only PART...]
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from serving import Server
from timing import archive, colposcopy, contractions, labor, review_page, ultrasound, visits
from timing.bench import Bench

MODULES = (ultrasound, visits, review_page, labor, contractions, colposcopy, archive)
PARTS = {part.__name__.rpartition(".")[2]: part.run for part in MODULES}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with fugc/, ctu-uhb/ and annocerv/")
    parser.add_argument("--gpflow", help="a Python that has gpflow 2.11, tensorflow 2.18 and NumPy 1")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            server = Server(Path(folder, "workspace")).start()
            try:
                PARTS[name](Bench(options.data.absolute(), Path(folder), server, options.gpflow))
            finally:
                server.kill()


if __name__ == "__main__":
    main()

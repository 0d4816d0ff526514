"""What the page says and saves: messages name its own controls, and downloads have names that tell them apart."""

import ast
import re
from fnmatch import fnmatch
from itertools import product
from urllib.parse import unquote

import pytest
from helpers import ROOT

from cervikit import colposcopy
from cervikit.colposcopy.alignment import notes
from cervikit.core.errors import CervikitError
from cervikit.web.common import download, download_name
from cervikit.web.wording import in_page_words, reworded

SOURCE = ROOT / "src/cervikit"
OPTION = re.compile(r"(?<![\w(-])--[a-z]|\((?<!var\()--[a-z]")
# The page calls nothing in these, or never with the options that their messages are about.
NEVER_ON_THE_PAGE = (
    "cli/*",
    "*/training/*",
    "*/evaluation/*",
    "*/datasets/*",
    "*/commands/train*.py",
    "*/commands/evaluate.py",
    "*/losses.py",  # the page's jobs always prune
    "ultrasound/commands/*",
    "labor/commands/*",
    "labor/durations/*",
    "labor/pressure/*",
    "labor/cohort/inclusion.py",
    "labor/reading/mapping/asking.py",
    "colposcopy/alignment/times_table.py",
    "colposcopy/whitening/regions.py",
    "web/server.py",
)
# The beginnings of the messages in other files that only a terminal shows.
ONLY_IN_A_TERMINAL = (
    "--columns gives",
    "To keep the births with a cell that can't be read, fill in",
    "--model is a network",
    "give --times or --interval, not both",
    "say which sequence each correction is for",
    "X: this folder holds other files",
    "X: another `cervikit serve` is using",
)


def texts_in(path):
    """Every string but the docstrings, with X for each value of an f-string."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    skipped = {node.value for node in nodes if isinstance(node, ast.Expr)}
    skipped |= {part for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            yield "".join(part.value if isinstance(part, ast.Constant) else "X" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
            yield node.value


def test_every_message_that_can_reach_the_page_has_a_wording():
    unworded = []
    for path in SOURCE.rglob("*.py"):
        name = path.relative_to(SOURCE).as_posix()
        if any(fnmatch(name, pattern) for pattern in (*NEVER_ON_THE_PAGE, "web/wording.py")):
            continue
        if not OPTION.search(path.read_text(encoding="utf-8")):
            continue
        # An option that stands alone is put into a sentence elsewhere; the next two tests make those sentences.
        sentences = [text for text in texts_in(path) if not re.fullmatch(r"--[a-z-]+( swab)?", text)]
        sentences = [text for text in sentences if not text.startswith(ONLY_IN_A_TERMINAL)]
        unworded += [f"{name}: {text}" for text in sentences if OPTION.search(in_page_words(text))]
    assert not unworded, "Give these a wording in web/wording.py:\n" + "\n".join(unworded)


@pytest.mark.parametrize(
    ("option", "value"),
    [("reference", 0.5), *product(["every", "fallback_interval", "baseline", "acid_time"], [-1, [1]])],
)
def test_a_refused_setting_is_called_by_its_label(option, value):
    with pytest.raises(CervikitError) as refusal:
        colposcopy.Options(**{option: value})
    assert "“" in in_page_words(str(refusal.value)) and "--" not in in_page_words(str(refusal.value))


@pytest.mark.parametrize(("passages", "control"), [(1, "The swab brings the acid"), (2, "Time of the acid")])
def test_a_swab_is_offered_by_its_control(monkeypatch, passages, control):
    monkeypatch.setattr(notes, "find_passages", lambda _exam: [None] * passages)
    monkeypatch.setattr(notes, "describe_passages", lambda _passages: "at 5 s")
    (offer,) = notes._offer_of_swab(None)
    assert control in in_page_words(offer) and "--" not in in_page_words(offer)


def test_only_messages_are_reworded_and_names_within_them_stay():
    advice = "the acid came after a --baseline 2.jpg, whose time can't be read; give --acid-time"
    worded = "the acid came after a --baseline 2.jpg, whose time can't be read; set “Time of the acid” under Settings"
    reply = {"file": advice, "frames": [{"whitening_reason": advice, "notes": [advice], "length": 3}]}
    assert reworded(reply) == {"file": advice, "frames": [{"whitening_reason": worded, "notes": [worded], "length": 3}]}


def test_a_download_is_named_by_its_source_and_time_and_stays_text():
    name = download_name('../Müller "超音波"\r\n\u202e\udcff.dcm', "standard files", ".zip")
    assert re.fullmatch(r"Müller_超音波_\.dcm_standard_files_\d{4}-\d\d-\d\d_\d{6}\.zip", name)
    assert download_name(None, "labor", "csv").startswith("labor_2")
    assert len(download_name("超" * 400 + "7.png", "table", "csv").encode()) < 200

    hostile = 'é"; x=1\r\nSet-Cookie: a.csv'
    plain, encoded = download(b"", hostile, "text/csv").headers["content-disposition"].split("; filename*=UTF-8''")
    assert re.fullmatch(r'attachment; filename="[\w.-]+"', plain, re.ASCII) and unquote(encoded) == hostile

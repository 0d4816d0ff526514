"""The library's messages in the page's words: they name the command line's options, and the page has its own controls.

Whole phrases are replaced, never a bare option, so that a file's name within a message stays as its owner wrote it.
"""

import re
from typing import Any

# The labels of the controls in static/job-options.js and of the labor view.
_SCALE = "“Millimetres per pixel”"
_UTERUS = "“Side of the uterus”"
_REFERENCE = "“Reference frame”"
_BASELINE = "“Frames before the acid”"
_ACID_TIME = "“Time of the acid”"
_SWAB = "“The swab brings the acid”"
_INTERVAL = "“Seconds between photos”"
_EVERY = "“Seconds per frame of a video”"
_FIXED_LIGHT = "“The camera's white balance is locked”"
_DATE_ORDER = "“Date order”"
_TIME_ZONE = "“Time zone”"

_WITH_ORIGINALS = "upload the original files on this page, or start cervikit again with their folder as its inputs"

_ULTRASOUND = {
    "Give --mm-per-pixel or --scales": f"Set {_SCALE} under Settings",
    "if you can, give --uterus": f"if you can, choose {_UTERUS} under Settings",
    "Measure again with --identify to get them back": "Only a new run of the command that wrote it brings them back",
    "start `serve` with --inputs and the images' folder": _WITH_ORIGINALS,
    "name their classes with --classes": "give them the standard label values",
    "name the label values' classes with --classes": "give them the standard label values",
}
_COLPOSCOPY = {
    "expected --reference": f"expected {_REFERENCE}",
    "expected --baseline": f"expected {_BASELINE}",
    "expected --acid-time": f"expected {_ACID_TIME}",
    "expected --interval": f"expected {_INTERVAL}",
    "expected fallback_interval": f"expected {_INTERVAL}",
    "expected --every": f"expected {_EVERY}",
    "choose another with --reference": f"choose another {_REFERENCE} under Settings",
    "choose one with --reference": f"choose a {_REFERENCE} under Settings",
    "if they were not, give --reference": "if they were not, align again with that frame as the reference",
    "if it brought the acid, give --acid-time swab": f"if it brought the acid, tick {_SWAB} under Settings",
    "if it brought the acid, give --acid-time": f"if it brought the acid, set {_ACID_TIME} under Settings",
    "say which brought the acid with --acid-time": f"say which brought the acid with {_ACID_TIME} under Settings",
    "give the acid's time in seconds with --acid-time, or give --baseline": (
        f"set {_ACID_TIME} or {_BASELINE} under Settings"
    ),
    "say which are with --baseline or --acid-time": f"say which are with {_BASELINE} or {_ACID_TIME} under Settings",
    "--acid-time needs times, which these frames lack; give --interval, or count them with --baseline": (
        f"{_ACID_TIME} needs times, which these frames lack; set {_INTERVAL} or {_BASELINE} under Settings"
    ),
    "--acid-time counts from the first frame": f"{_ACID_TIME} counts from the first frame",
    "can't be read; give --acid-time": f"can't be read; set {_ACID_TIME} under Settings",
    "say so with --baseline": f"say so with {_BASELINE} under Settings",
    "if the camera's white balance is locked, say so with --fixed-light": (
        f"if it is true, tick {_FIXED_LIGHT} under Settings"
    ),
    "put each exam in a folder of its own, or give --times": (
        "upload each exam on its own, or remove the other exam's photos under Files"
    ),
    "not every one has a time; give --times": (
        "not every one has a time; remove those without one under Files, or rename the photos and upload them again"
    ),
    "so --every can't sample it": f"so it can't be sampled; set {_EVERY} to 0 under Settings",
    "--every samples videos, and there is none among the inputs": (
        f"{_EVERY} is for videos, and there is none among these files; empty it"
    ),
}
_LABOR = {
    "expected --date-order dmy or mdy": f"expected {_DATE_ORDER} to be day first or month first",
    "Give --date-order dmy or mdy": f"Choose the {_DATE_ORDER}",
    "expected --timezone like": f"expected a {_TIME_ZONE} like",
    "give the --timezone that it belongs to": f"give the {_TIME_ZONE} that it belongs to",
    "give --timezone for the others": f"give the {_TIME_ZONE} of the others",
    ". Give --timezone.": f". Give the {_TIME_ZONE}.",
    "map yours with --columns dilation=NAME": "load a mapping that says which it is",
    "give --station or --mapping if it holds for them": "if their stations are in thirds, choose that for “Station in”",
    "; `labor guidelines` lists them": "",
}
_EVERYWHERE = {
    "; --debug shows more": "",
    "start `serve` with --inputs": _WITH_ORIGINALS,
    "start `serve` with --labor-model": "choose one from the list, or start cervikit again with that model",
}
_WORDINGS = _ULTRASOUND | _COLPOSCOPY | _LABOR | _EVERYWHERE
# The longest first, since one phrase may begin with another.
_PHRASES = re.compile("|".join(map(re.escape, sorted(_WORDINGS, key=len, reverse=True))))
_MESSAGE_KEYS = re.compile(r"detail|error|(\w+_)?(reason|note|problem|warning)s?")


def in_page_words(text: str) -> str:
    """A message of the library's, with the page's controls in place of command-line options."""
    return _PHRASES.sub(lambda phrase: _WORDINGS[phrase[0]], text)


def reworded(reply: Any, *, is_message: bool = False) -> Any:
    """A JSON reply with its messages in the page's words. They are known by their keys, such as `reason` or `notes`."""
    if isinstance(reply, dict):
        return {key: reworded(value, is_message=_holds_messages(key)) for key, value in reply.items()}
    if isinstance(reply, list | tuple):
        return [reworded(item, is_message=is_message) for item in reply]
    return in_page_words(reply) if is_message and isinstance(reply, str) else reply


def _holds_messages(key: object) -> bool:
    return isinstance(key, str) and bool(_MESSAGE_KEYS.fullmatch(key))

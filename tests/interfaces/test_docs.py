import re
import shlex

from helpers import ROOT
from typer.main import get_command

from cervikit.cli import app
from cervikit.demo import run_demo

PAGES = (ROOT / "README.md", *ROOT.glob("docs/*.md"))


def test_the_python_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_demo("cervikit-demo")
    for page in PAGES:
        for example in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
            exec(example, {})
    assert re.match(r"measured 1[5-7]\.\d+ True", capsys.readouterr().out)


def test_the_shell_examples_are_valid_calls():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES).replace("\\\n", " ")
    examples = [line for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL) for line in block.splitlines()]
    calls = [shlex.split(line, comments=True)[1:] for line in examples if line.startswith("cervikit ")]
    assert len(calls) > 15
    for arguments in calls:
        command = get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        command.make_context("cervikit", arguments)


def test_links_between_pages_hold():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], anchor

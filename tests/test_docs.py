import re
from pathlib import Path

from cervikit.demo import run_demo

ROOT = Path(__file__).parents[1]


def test_the_python_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_demo("cervikit-demo")
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for example in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
            exec(example, {})
    assert re.match(r"measured 1[5-7]\.\d+ True", capsys.readouterr().out)

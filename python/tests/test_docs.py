"""The manual's examples, which assert their own results."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.needs("torch", "opencl")
@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_run(page: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    text = (ROOT / page).read_text(encoding="utf-8")
    examples = list(re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    assert examples
    names: dict[str, object] = {}
    for example in examples:
        # Blank lines in front give a failure the page's own line number.
        source = "\n" * text.count("\n", 0, example.start(1)) + example[1]
        exec(compile(source, ROOT / page, "exec"), names)  # noqa: S102

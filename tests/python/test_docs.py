import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: str(page.relative_to(ROOT)))
def test_the_examples_do_what_they_say(device, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(examples(page)), page.name, "exec"), {})


def test_links_lead_somewhere():
    links = ((page, link) for page in PAGES for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text()))
    assert [f"{page.name}: {link}" for page, link in links if not (page.parent / link).exists()] == []

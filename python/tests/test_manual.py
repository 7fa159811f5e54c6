"""Runs the Python examples of the manual."""

import doctest
import re

import pytest


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture(autouse=True)
def folder(root, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(root / "examples")
    monkeypatch.chdir(tmp_path)


def test_the_sessions_print_what_the_manual_says(root, tmp_path):
    page = root / "docs" / "python.md"
    (tmp_path / "job.toml").write_text(*blocks(page, "toml file=job.toml"))
    session = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page.name, str(page), 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session)
    assert failed == 0 < attempted


def test_the_sweep_that_the_manual_shows_passes(root):
    (example,) = blocks(root / "docs" / "python.md", "python")
    names = {}
    exec(example, names)
    names["test_scale"]()

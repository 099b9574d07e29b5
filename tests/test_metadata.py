import re
import runpy
import sys
from pathlib import Path
from unittest import mock

from packaging.specifiers import SpecifierSet


def test_the_package_states_its_terms_its_pythons_and_its_extras(monkeypatch):
    setuptools = mock.MagicMock()
    monkeypatch.setitem(sys.modules, "setuptools", setuptools)
    runpy.run_path(str(Path(__file__).parents[1] / "setup.py"))
    stated = setuptools.setup.call_args.kwargs
    assert "non-commercial" in stated["license"]
    assert list(SpecifierSet(stated["python_requires"]).filter(["3.13", "3.14", "3.15"])) == ["3.14"]
    assert "heif" not in str(stated["install_requires"]) and "pillow-heif" in stated["extras_require"]["heic"][0]


def test_every_documented_container_is_published_on_loopback():
    root = Path(__file__).parents[1]
    pages = [root / "README.md", root / "Dockerfile", *root.glob("docs/*.md")]
    published = [port for page in pages for port in re.findall(r"docker run .*?-p (\S+)", page.read_text("utf-8"))]
    assert published and all(port.startswith("127.0.0.1:") for port in published)

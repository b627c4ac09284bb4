import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_package_goes_into_the_wheel():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    folders = {**settings["package-dir"], "fundusbench.core": "src/fundusbench/core"}
    del folders["fundusbench"]
    found = {
        ".".join([package, *path.parent.relative_to(ROOT / folder).parts])
        for package, folder in folders.items()
        for path in (ROOT / folder).rglob("*.py")
    }
    assert found | {"fundusbench"} == set(settings["packages"])

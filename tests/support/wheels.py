"""Python packages that install with no network."""

import zipfile

# A project `shop` in src/, whose build needs nothing installed.
BACKEND = {
    "pyproject.toml": """
[project]
name = "shop"
version = "1"
requires-python = ">=3.9"
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
""",
    "backend.py": f"""
import os, pathlib, runpy
def build_editable(folder, *_, **__):
    wheel = runpy.run_path({__file__!r})["wheel"]
    return wheel(pathlib.Path(folder), "shop", "1", {{"shop.pth": os.path.abspath("src")}}).name
""",
}


def wheel(folder, name, version, files=None):
    """By default it holds one module, whose `version` is a number."""
    info, path = f"{name}-{version}.dist-info", folder / f"{name}-{version}-py3-none-any.whl"
    files = (files or {f"{name}.py": f"version = {version}\n"}) | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{each},,\n" for each in [*files, f"{info}/RECORD"])
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for each, text in files.items():
            archive.writestr(each, text)
    return path

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_file_and_runs_the_demo_elsewhere(tmp_path):
    def pip(*words):
        offline = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
        subprocess.run([sys.executable, "-m", "pip", *words, *offline], check=True, cwd=tmp_path)

    pip("wheel", ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    pip("install", "--no-compile", "--target", site := tmp_path / "site", wheel)
    assert files(site / "hyperloom") == files(ROOT / "src" / "hyperloom")

    # The path comes before the checkout, which the environment has installed as well.
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}, "text": True}
    where = [sys.executable, "-c", "import hyperloom; print(hyperloom.__file__)"]
    assert Path(subprocess.check_output(where, **options).strip()).is_relative_to(site)
    subprocess.run([site / "bin" / "hyperloom", "demo", "--out", "out"], check=True, **options)
    assert json.loads((tmp_path / "out" / "metrics.json").read_text())["test"]["accuracy"] > 0.9
    assert "</html>" in (tmp_path / "out" / "report.html").read_text("utf-8")


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder) for path in found if "__pycache__" not in path.parts}

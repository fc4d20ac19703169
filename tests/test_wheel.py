import json
import os
import subprocess
import sys
from pathlib import Path

from cohorts import patients


def test_the_wheel_runs_the_demo_and_a_recipe_away_from_the_checkout(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, Path(__file__).parents[1]], check=True)
    subprocess.run([*pip, "install", "--no-deps", "--target", tmp_path / "site", *tmp_path.glob("*.whl")], check=True)
    patients().to_csv(tmp_path / "cohort.csv", index=False)

    def python(*words):
        # The wheel's copy comes before the checkout's, and borrows this environment's libraries.
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        done = subprocess.run([sys.executable, *words], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    quick = ["--trials", "1", "--families", "logistic", "--json"]
    demo = json.loads(python("-m", "stackstudy", "demo", *quick))
    recipe = ["search", "cohort.csv", "--target", "outcome", "--recipe", "anova-stack"]
    spaces = python("-c", "from stackstudy.search.yaml_files import BUILT_IN_FOLDER; print(BUILT_IN_FOLDER)")

    assert spaces.startswith(str(tmp_path))
    assert (tmp_path / "site/stackstudy/py.typed").exists()
    assert demo["estimate"]["roc_auc"]["value"] > 0.97
    assert "data:image/svg+xml" in (tmp_path / demo["report"]).read_text(encoding="utf-8")
    assert json.loads(python("-m", "stackstudy", *recipe, *quick))["leaderboard"][0]["params"]["select_k"] == 20

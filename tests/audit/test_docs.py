import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from handrail.agents.static import host

PAGE = (Path(__file__).parents[2] / "docs/audit.md").read_text("utf-8")


@pytest.mark.slow
def test_the_ci_job_writes_what_it_uploads(project):
    project.commit({"packages/a/a.py": "import os\n"})
    [block] = re.findall(r"(?s)```yaml\n(name: .*?)```", PAGE)
    workflow = YAML(typ="safe").load(block)
    assert workflow["permissions"]["actions"] == "read"  # the upload needs it in a private repo
    steps = workflow["jobs"]["audit"]["steps"]
    [script] = [step["run"] for step in steps if step.get("name") == "Audit"]
    summary, path = (
        project.folder / "job.md",
        [str(Path(sys.executable).parent), *os.get_exec_path()],
    )
    env = os.environ | {"GITHUB_STEP_SUMMARY": str(summary), "PATH": os.pathsep.join(path)}
    subprocess.run(["bash", "-e", "-c", script], cwd=project.repo, env=env, check=True)
    sarif, artifact = (step["with"] for step in steps if "with" in step)
    assert "packages/a/a.py" in (project.repo / sarif["sarif_file"]).read_text()
    assert "never used" in summary.read_text()
    written = [path.name for path in (project.repo / artifact["path"]).glob("[qs]*")]
    assert len(written) == 5 and all(f"`{name}`" in PAGE for name in written)


def test_the_static_agents_limits_are_as_stated():
    file = f"{host.FILE_BYTES >> 10} KiB, and {host.FILE_CPU_SECONDS} seconds"
    scope = f"{host.SCOPE_BYTES >> 20} MiB, and {host.SCOPE_FILES:,} files"
    assert file in PAGE and scope in PAGE

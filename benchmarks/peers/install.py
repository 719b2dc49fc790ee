"""Each peer lives in an environment of its own, because they hold other packages back."""

import subprocess
import sys
from pathlib import Path

from lorelog_schemas.settings import Settings

FOLDER = Settings.load().cache / "peers"


def peer_python(name, *requirements):
    """The interpreter of an environment with these packages, which is made on first use."""
    folder, uv = FOLDER / name, Path(sys.executable).with_name("uv")
    subprocess.run([uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, folder], check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "--python", folder, *requirements], check=True)
    return folder / "bin/python"


def peer_jars(name, *artifacts):
    """A folder with these Maven artifacts. Needs `mvn` on the PATH."""
    folder = FOLDER / name
    for artifact in artifacts:
        if not (folder / f"{'-'.join(artifact.split(':')[1:])}.jar").exists():
            copy = ["dependency:copy", f"-Dartifact={artifact}", f"-DoutputDirectory={folder}"]
            subprocess.run(["mvn", "--quiet", "--batch-mode", *copy], check=True)
    return folder

"""Node, and the packages that `tests/node/package.json` lists."""

from pathlib import Path

from tests.support import needs

FOLDER = Path(__file__).parent.parent / "node"


def node_tools():
    """The folder whose `node_modules` has them all. A script that is run there can import them."""
    needs.program("node")
    if not (FOLDER / "node_modules").is_dir():
        needs.unavailable("run `npm install --no-package-lock --prefix tests/node`")
    return FOLDER

import re
import shlex
from pathlib import Path

import typer

from abreast.cli import app
from tests.support import needs
from tests.support.running import run

UNITS = Path(__file__).parents[2] / "deploy/systemd"


def test_systemd_finds_no_fault_in_the_units(tmp_path):
    for unit in UNITS.iterdir():
        text = unit.read_text().replace("/opt/abreast/bin/abreast", needs.program("true"))
        (tmp_path / unit.name).write_text(text)
    names = [tmp_path / "abreast.service", tmp_path / "abreast-feed@hall.service"]
    result = run("verify", "--recursive-errors=no", *names, command=[needs.program("systemd-analyze")])
    assert (result.returncode, re.findall(".*abreast.*", result.stderr)) == (0, [])


def test_the_feeds_unit_names_options_and_variables_that_the_command_has():
    unit, command = (
        (UNITS / "abreast-feed@.service").read_text(),
        typer.main.get_command(app).commands["stream"],
    )
    flags = {word for word in shlex.split(re.search("ExecStart=(.*)", unit)[1]) if word.startswith("-")}
    assert flags < {option for each in command.params for option in each.opts}
    assert set(re.findall(r"ABREAST_\w+", unit)) <= {each.envvar for each in command.params}

import importlib
import sys

import pytest

from tests.helpers import json_lines, run, write_tile

ON_THE_DEVICE = [
    ("edge.commands.infer", "--demo --out a --out b", "--out"),
    ("edge.commands.infer", "--demo --mqtt mqtt://user:secret@localhost --mqtt=mqtt://user:secret@localhost", "--mqtt"),
    ("edge.commands.infer", "--demo --max-gap 5 --max-g 5", "--max-gap"),
    ("edge.commands.report", "survey --csv a --csv b", "--csv"),
    ("edge.commands.bench", "--seconds 1 --seconds 2", "--seconds"),
    ("edge.commands.evaluate", "data --model a --model b", "--model"),
    ("edge.commands.doctor", "--self-test --self-test b", "--self-test"),
]
FOR_TRAINING = [
    ("training.command", "data --out a --epochs 1 --epochs 2", "--epochs"),
    ("export.command", "run --out a --out b", "--out"),
]


@pytest.mark.parametrize("module, line, option", ON_THE_DEVICE + FOR_TRAINING * (sys.version_info >= (3, 7)))
def test_an_option_that_holds_one_value_refuses_a_second(module, line, option, capsys):
    with pytest.raises(SystemExit) as ending:
        importlib.import_module(module).main(line.split())
    said = capsys.readouterr().err
    assert ending.value.code == 2 and f"{option} is given more than once" in said and "secret" not in said


def test_a_typed_default_value_wins_over_the_settings_file_and_a_flag_may_be_repeated(tmp_path):
    (tmp_path / "settings").write_text("max-gap = 0\n")
    photo = write_tile(tmp_path / "a.jpg")
    done = run("edge-infer", photo, "--settings", tmp_path / "settings", "--max-gap", 5, "--json", "--json")
    assert len(json_lines(done)) == 1

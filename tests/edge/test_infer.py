import json
import os
import signal

import cv2
import pytest

from tests.helpers import errors, finish, json_lines, run, shared, start, write_tile

KEYS = {"source", "frame", "width", "height", "label", "confidence", "outcome", "latitude", "longitude", "tiles"}


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    return write_tile(tmp_path_factory.mktemp("photo") / "pit.jpg", "damage", 2)


def test_the_demo_says_that_it_is_rendered_and_shows_findings():
    done = run("edge-infer", "--demo")
    assert "rendered, not photographed" in done.stderr
    assert "finding: damage" in done.stdout and "rendered rail" in done.stdout


def test_json_has_the_promised_keys(photo):
    (line,) = json_lines(run("edge-infer", photo, "--json"))
    assert set(line) >= KEYS
    assert [line[key] for key in ("source", "frame", "width", "height")] == [str(photo), 0, 384, 384]
    assert (line["label"], line["outcome"], line["latitude"]) == ("damage", "finding", None)


def test_folders_are_walked_in_natural_order_past_clutter(tmp_path):
    wanted = [write_tile(tmp_path / name) for name in ("2.JPG", "10.png", "a b/1.jpg", "a b/c/1.jpg")]
    for name in (".hidden.jpg", "._2.JPG", ".ipynb_checkpoints/1.jpg"):
        write_tile(tmp_path / name)
    for name in ("notes.txt", "2.DNG", "2.THM"):
        (tmp_path / name).write_text("not a picture")
    (tmp_path / "a b" / "loop").symlink_to(tmp_path)
    assert [line["source"] for line in json_lines(run("edge-infer", tmp_path, "--json"))] == list(map(str, wanted))


def test_each_bad_input_gets_one_line_and_the_rest_is_inspected(tmp_path, photo):
    contents = {
        "empty.jpg": (b"", "is empty"),
        "empty.mp4": (b"", "is empty"),
        "text.jpg": (b"hello", "not a JPEG"),
        "text.mp4": (b"hello", "not a video"),
        "cut.jpg": (photo.read_bytes()[:9000], "cut off"),
    }
    for name, (content, _) in contents.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "folder").mkdir()
    os.mkfifo(str(tmp_path / "pipe.jpg"))
    causes = {name: cause for name, (_, cause) in contents.items()}
    causes.update({"folder": "no photo", "pipe.jpg": "regular", "gone.jpg": "No such", "gone.mp4": "No such"})
    done = run("edge-infer", *(tmp_path / name for name in causes), photo, "--json", code=1)
    *bad, good = json_lines(done)
    assert good["label"] == "damage"
    assert len(bad) == len(errors(done)) == len(causes)
    from_ffmpeg = cv2.__version__.startswith("4.1.")  # which has no way to quiet it
    assert len(done.stderr.splitlines()) == 2 + len(causes) + from_ffmpeg
    for line, message, (name, cause) in zip(bad, errors(done), causes.items()):
        assert line["outcome"] == "unusable" and cause in line["error"]
        assert name in message and cause in message


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_any_file_name_works_in_the_c_locale(tmp_path, photo, video, options):
    for name, source in ((b"Stra\xc3\x9fe \x1b[2J.jpg", photo), (b"latin\xe9 12:30.mp4", video)):
        with open(os.path.join(bytes(tmp_path), name), "wb") as file:
            file.write(source.read_bytes())
    done = run("edge-infer", ".", *options, env={"LC_ALL": "C"}, cwd=str(tmp_path))
    assert "\x1b" not in done.stdout
    assert len(json_lines(done)) == 31 if options else "31 frames" in done.stdout


def test_regions_are_tiles(photo):
    (line,) = json_lines(run("edge-infer", photo, "--roi", "0,0,384,384", "--roi", "10,20,300,280", "--json"))
    assert [(tile["x"], tile["height"]) for tile in line["tiles"]] == [(0, 384), (10, 280)]
    assert "not inside the 384x384" in run("edge-infer", photo, "--roi", "1,0,384,384", code=1).stderr


@pytest.mark.parametrize("arguments", [[], ["a.jpg", "--demo"], ["--demo", "--roi", "1,2,3"], ["--demo", "--frames=0"]])
def test_wrong_usage_exits_with_2(arguments):
    assert "usage:" in run("edge-infer", *arguments, code=2).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_cleanly_and_admits_the_rest_was_not_seen(video, number):
    process = start("edge-infer", *[video] * 500, "--json")
    process.stdout.readline()
    process.send_signal(number)
    lines = [json.loads(line) for line in process.stdout]
    assert len(lines) < 14000
    assert "the rest of the input was not inspected" in finish(process, code=1).stderr


def test_a_closed_pipe_ends_it_quietly(video):
    process = start("edge-infer", *[video] * 500, "--json")
    process.stdout.readline()
    process.stdout.close()
    assert process.wait(30) == 1
    assert process.stderr.read().splitlines()[-1].startswith("Nothing is saved")


def test_the_same_verdicts_without_a_compiler_or_a_sound_cache(tmp_path):
    def demo(kind, **env):
        done = run("edge-infer", "--demo", "--json", env={"RAILEDGE_CACHE": str(tmp_path / "cache"), **env})
        assert f"{kind} forest" in done.stderr
        return done.stdout

    expected = demo("numpy", PATH="", CC="")
    assert demo("compiled") == expected
    (library,) = (tmp_path / "cache").glob("forest-*")
    library.write_bytes(library.read_bytes()[:5000])
    assert demo("compiled") == expected
    assert demo("compiled", PATH="", CC="") == expected
    assert demo("numpy", RAILEDGE_CACHE=str(library / "not-a-folder")) == expected


def test_real_tiles_are_judged_not_turned_away():
    lines = json_lines(run("edge-infer", shared("data/rail-tiles/val"), "--json"))
    assert len(lines) == 147
    assert sum(line["outcome"] in ("uncertain", "unusable") for line in lines) <= 0.1 * len(lines)


def test_the_commands_read_their_options_before_they_load_opencv():
    """So --help answers at once, and edge-doctor can name a broken library."""
    modules = ", ".join(
        f"edge.commands.{name}" for name in ("infer", "bench", "evaluate", "doctor", "report", "archive")
    )
    finish(start("python", "-c", f"import sys, {modules}; assert not {{'cv2', 'numpy'}} & set(sys.modules)"))

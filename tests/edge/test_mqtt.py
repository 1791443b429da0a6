"""Against Mosquitto on loopback."""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import time

import pytest
from paho.mqtt import client as paho

from edge.survey.reader import Survey
from tests.helpers import errors, finish, free_port, program, require, run, start, wait_until


class Mosquitto:
    def __init__(self, folder):
        self.folder, self.port, self.process = folder, free_port(), None
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.settings = [f"listener {self.port} 127.0.0.1", "allow_anonymous true"]

    def start(self):
        executable = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")
        require(executable, "mosquitto is not installed")
        common = [f"user {getpass.getuser()}", "persistence true", f"persistence_location {self.folder}/"]
        (self.folder / "mosquitto.conf").write_text("\n".join(common + self.settings) + "\n")
        self.process = subprocess.Popen(
            [executable, "-c", str(self.folder / "mosquitto.conf")], stderr=subprocess.DEVNULL
        )
        wait_until(self._listens)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def retained(self, kind):
        client = paho.Client(*([paho.CallbackAPIVersion.VERSION2] if hasattr(paho, "CallbackAPIVersion") else []))
        found = {}
        client.on_message = lambda _, __, message: found.update({message.topic: json.loads(message.payload.decode())})
        client.connect("127.0.0.1", self.port)
        client.subscribe(f"railedge/+/{kind}/#")
        deadline = time.monotonic() + 0.5
        while time.monotonic() < deadline:
            client.loop(0.05)
        client.disconnect()
        return found


@pytest.fixture
def broker(tmp_path):
    mosquitto = Mosquitto(tmp_path)
    yield mosquitto
    if mosquitto.process:
        mosquitto.stop()


def test_every_finding_arrives_though_the_broker_restarts(broker, video, tmp_path):
    broker.start()
    process = start(
        "edge-infer", "--camera", video, "--out", tmp_path / "s", "--mqtt", broker.url, "--device-name", "a/b"
    )
    wait_until(lambda: broker.retained("findings"))
    assert broker.retained("health")["railedge/a_b/health"]["online"]
    broker.stop()
    saved = len(Survey(tmp_path / "s").findings)
    wait_until(lambda: len(Survey(tmp_path / "s").findings) > saved + 2)
    broker.start()
    process.send_signal(signal.SIGINT)
    assert "is back" in finish(process).stderr
    expected = {f"railedge/a_b/findings/{row.uid}": row.last_frame for row in Survey(tmp_path / "s").findings}
    assert {topic: row["last_frame"] for topic, row in broker.retained("findings").items()} == expected
    survey = Survey(tmp_path / "s")
    (coverage,) = broker.retained("coverage").values()
    assert coverage == {**json.loads(json.dumps(survey.coverage.to_json())), "state": "complete", "survey": "s"}
    assert {row["id"] for row in broker.retained("stretches").values()} == {each.id for each in survey.stretches}
    assert broker.retained("health") == {"railedge/a_b/health": {"online": False}}


def test_tls_and_login_and_sending_later(broker, tmp_path):
    key, certificate, passwords, port = tmp_path / "key.pem", tmp_path / "ca.pem", tmp_path / "passwords", free_port()
    making = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    subprocess.run([program("openssl"), *making.split(), "-keyout", str(key), "-out", str(certificate)], check=True)
    subprocess.run([program("mosquitto_passwd"), "-b", "-c", str(passwords), "gang", "p@ss/word"], check=True)
    broker.settings += [f"listener {port} 127.0.0.1", f"certfile {certificate}", f"keyfile {key}"]
    broker.settings += [f"password_file {passwords}"]
    broker.start()
    url, trusting = f"mqtts://gang:%s@localhost:{port}", ("--mqtt-ca", certificate)
    run("edge-infer", "--demo", "--out", tmp_path / "s")
    refused = [
        start("edge-report", tmp_path / "s", "--mqtt", url % "p%40ss%2Fword"),
        start("edge-report", tmp_path / "s", "--mqtt", url % "wrongword", *trusting),
    ]
    for process, cause in zip(refused, ("certificate", "uthori")):
        done = finish(process, code=1)
        assert cause in errors(done)[0].lower() and "word" not in done.stderr.replace("password", "")
    assert not broker.retained("findings")
    run("edge-report", tmp_path / "s", "--mqtt", url % "p%40ss%2Fword", *trusting)
    assert {row["uid"] for row in broker.retained("findings").values()} == {
        r.uid for r in Survey(tmp_path / "s").findings
    }

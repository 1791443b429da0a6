"""A review's server, as its page calls it."""

import json
import re

from tests.helpers import fetch


class Reviewer:
    def __init__(self, url):
        page = fetch(url)[1].decode()
        self.own = "{}of/{}/".format(url, re.search(r'"survey":"([^"]+)"', page).group(1))

    def items(self):
        news = json.loads(fetch(self.own + "news")[1].decode())
        return {item["key"]: item for item in news["items"] if not item.get("gone")}

    def post(self, path, **content):
        status, body = fetch(self.own + path, content)
        return status, json.loads(body.decode())

    def asked(self, key, **change):
        """What a page that shows the item now would send."""
        item = self.items()[key]
        seen = {**item, "source": item["sighting"][0], "frame": item["sighting"][1]}
        return {"kind": item["kind"], "number": item["number"], "seen": seen, **change}

    def review(self, key, **change):
        return self.post("review", **self.asked(key, **change))

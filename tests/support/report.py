"""Read what a report holds for its script."""

import base64
import gzip
import json
import re


def embedded_incidents(folder):
    packed = re.search(r'data-incidents="([^"]*)"', (folder / "report.html").read_text())[1]
    return json.loads(gzip.decompress(base64.b64decode(packed)))

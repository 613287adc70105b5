"""Finds the Chromium that benchmarks and tests drive."""

import os
import shutil

# The shell comes first: the full browser spends a second of CPU on each new window's toolbar.
NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "chrome")


def find_chromium() -> str | None:
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), None)

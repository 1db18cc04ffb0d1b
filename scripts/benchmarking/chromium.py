"""Starts headless Chromium for the timeline's benchmark and its tests."""

import os
import shutil

from selenium.webdriver.chrome.options import Options
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.chrome.webdriver import WebDriver

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1400,1000",
]


def start_chromium(*flags: str) -> WebDriver | None:
    """None if chromium or chromedriver is not on PATH."""
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not chromium or not driver:
        return None
    options = Options()
    options.binary_location = chromium
    options.arguments.extend([*FLAGS, *flags, *(["--no-sandbox"] if os.geteuid() == 0 else [])])
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return WebDriver(service=Service(driver), options=options)

"""Decode an angle from spike counts, and compare that with shuffled trials."""

import argparse
import json
import logging
import pathlib

import decoder
from decoder import controls, recordings


def read_settings():
    parser = argparse.ArgumentParser()
    parser.add_argument("settings", type=pathlib.Path)
    parser.add_argument("--shuffles", type=int, default=2)
    args = parser.parse_args()
    with args.settings.open() as file:
        return json.load(file), args.shuffles


def main():
    logging.basicConfig(level=logging.INFO)
    settings, shuffles = read_settings()
    counts, angles = recordings.load(settings["trials"], settings["cells"], seed=0)
    print("mean count:", counts.mean())
    print("sharpest cell:", recordings.sharpest_cell(counts, angles))
    counts = recordings.standardized(counts)
    weights = decoder.fit(counts, angles, **settings["training"])
    print("explained:", decoder.score(weights, counts, angles))
    print("by chance:", controls.chance_level(weights, counts, angles, shuffles))


main()

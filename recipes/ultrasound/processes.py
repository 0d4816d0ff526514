"""Spread a recipe's tasks over the cores."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import TypeVar

import cv2

from cervikit.core.runs.workers import usable_cores

Task = TypeVar("Task")
Result = TypeVar("Result")


def _start() -> None:
    cv2.setNumThreads(1)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")


def on_every_core(function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    # A forked copy of a process that has used torch's or ONNX Runtime's threads can hang.
    with ProcessPoolExecutor(usable_cores(), get_context("spawn"), initializer=_start) as pool:
        return list(pool.map(function, tasks))

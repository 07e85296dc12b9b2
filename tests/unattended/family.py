"""A supervisor whose worker has a process pool and a subprocess. Takes the start method, and how patient it is."""

import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from extractor.errors import ExtractorError
from extractor.outcome import Progress
from extractor.schedule import worker


def work(tell):
    with ProcessPoolExecutor(1) as pool:
        pids = [os.getpid(), pool.submit(os.getpid).result(), subprocess.Popen(["sleep", "100"]).pid]
        tell(Progress(" ".join(map(str, pids))))
        time.sleep(100)


if __name__ == "__main__":
    worker.CONTEXT = multiprocessing.get_context(sys.argv[1])
    supervised = worker.Worker(work, 60)

    def on_event(event):
        print(event.doing, flush=True)
        if sys.argv[2] == "impatient":  # Time runs out as soon as the family is complete.
            supervised._deadline = 0

    try:
        supervised.wait(on_event)
    except ExtractorError as error:
        print(error.code)

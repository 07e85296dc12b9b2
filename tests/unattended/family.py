"""A supervisor whose worker has a process pool and a subprocess. Takes the start method and the timeout."""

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
    try:
        worker.Worker(work, float(sys.argv[2])).wait(lambda event: print(event.doing, flush=True))
    except ExtractorError as error:
        print(error.code)

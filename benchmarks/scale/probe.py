"""Run a command, and time the public function that it calls: `probe FUNCTION ARGUMENT...`.

The last line printed has the whole's CPU seconds, the function's, and the peak megabytes.
"""

import sys
import time

import clarity_kit
from benchmarks.timing import memory_mb
from clarity_kit.cli import app


def record_calls(name: str) -> list[float]:
    """Return a list that gets each call's CPU seconds, by whichever module the call comes."""
    function, seconds = getattr(clarity_kit, name), []

    def timed(*args: object, **kwargs: object) -> object:
        started = time.process_time()
        result = function(*args, **kwargs)
        seconds.append(time.process_time() - started)
        return result

    for module in list(sys.modules.values()):
        if getattr(module, "__dict__", {}).get(name) is function:
            setattr(module, name, timed)
    return seconds


if __name__ == "__main__":
    seconds = record_calls(sys.argv[1])
    if status := app(sys.argv[2:], standalone_mode=False):
        sys.exit(status)
    print(f"\n{time.process_time()} {seconds[0]} {memory_mb('VmHWM')}")

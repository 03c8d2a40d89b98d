import json
import subprocess
import sys

from tests.processes import ROOT

NOISY_PROGRAM = """
import asyncio, logging, threading, warnings
from models.system.logs import log_failure, start_logging

content = "dentist".upper()
library = logging.getLogger("library")
library.addHandler(logging.StreamHandler())
start_logging()

def fail():
    raise ValueError(content)

class Unraisable:
    __del__ = lambda self: fail()

async def forget_a_task():
    async def task():
        fail()
    asyncio.create_task(task())
    await asyncio.sleep(0.01)

library.warning(f"Bad request {content}")
library.warning("Bad request %s", content)
library.error(ValueError(content))
try:
    fail()
except ValueError as error:
    library.exception("Exception in the application")
    log_failure(logging.getLogger("services.tasks"), "A job", error)
warnings.warn(content)
Unraisable()
thread = threading.Thread(target=fail)
thread.start()
thread.join()
asyncio.run(forget_a_task())
fail()
"""


def test_every_line_is_json_and_no_library_or_traceback_gets_content_into_one():
    done = subprocess.run([sys.executable, "-c", NOISY_PROGRAM], cwd=ROOT, text=True, capture_output=True)
    assert "DENTIST" not in done.stderr + done.stdout
    lines = [json.loads(line) for line in done.stderr.splitlines()]
    assert len(lines) == 10
    assert [line["message"] for line in lines[:2]] == ["(text left out)", "Bad request %s"]
    assert (lines[3]["error"], lines[3]["trace"][0]) == ("ValueError", "<string>:11")
    assert lines[4]["message"].startswith("A job failed with ValueError at <string>:11")

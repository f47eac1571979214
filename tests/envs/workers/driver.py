"""A driver that misbehaves on request."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path


class Driver:
    def echo(self, value):
        print("chatter", flush=True)
        os.write(1, b'{"mapping": []}\n')
        return value

    def ask_a_question(self):
        return input("Proceed? ")

    def strange(self):
        loop = {"set": {1}}
        loop["self"] = loop
        return loop

    def crash(self):
        print("the last words")
        os._exit(3)

    def fork_and_crash(self):
        if os.fork() == 0:
            time.sleep(600)
        os._exit(3)

    def hang(self, mark):
        """Start a helper, as a browser would be, and then keep the GIL for ever."""
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        Path(mark).touch()
        re.match(r"(a+)+$", "a" * 99 + "b")

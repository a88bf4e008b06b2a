"""On a service's `PYTHONPATH`, this stops its worker at a named write, or fills its disk there.

A folder named `site-*` has its trap in the file `site-*.trap` beside it: a pattern for
"EVENT PATH", and then `wait` or `full`. Both last until that file is removed.
"""

import ctypes
import errno
import os
import re
import sys
import time

IN_SITE = re.compile(r"(.*/site-[^/.]+)/(.*)")
# Which of an event's arguments is the path that it writes.
TARGET = {"open": 0, "os.mkdir": 0, "os.remove": 0, "os.rename": 1, "os.symlink": 1, "os.link": 1}
NEED_ROOM = ("open", "os.mkdir", "os.symlink", "os.link")
PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1


def spring(event, arguments):
    if event not in TARGET or (event == "open" and not arguments[2] & os.O_CREAT):
        return
    target = str(arguments[TARGET[event]])
    found = IN_SITE.fullmatch(target)
    try:
        with open(f"{found[1]}.trap") as trap:
            point, action = trap.read().splitlines()
    except (TypeError, FileNotFoundError, ValueError):
        return
    if re.match(point, f"{event} {found[2]}"):
        open(f"{found[1]}.reached", "w").close()
        while action == "wait" and os.path.exists(trap.name):
            time.sleep(0.05)
    full = action == "full" and os.path.exists(f"{found[1]}.reached")
    if full and event in NEED_ROOM and not os.path.exists(target):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), target)


if "chelate.service.main" in sys.orig_argv:
    sys.addaudithook(spring)
elif os.geteuid() == 0:  # What this process starts must obey permissions, as a user's service does.
    ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, ctypes.c_ulong(CAP_DAC_OVERRIDE))

"""The `aegis` command. Heavy imports wait inside the commands, so that --help is quick."""

import gc
import logging
import os
import signal
import sys

from aegis_core.cli.commands import app
from aegis_core.cli.messages import MessageHandler, complain
from aegis_core.errors import AegisError


def main() -> None:
    # Aegis multiplies no large matrices, and idle BLAS threads spin on the cores that it needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The imports make hundreds of thousands of objects, none of them garbage.
    gc.set_threshold(500_000)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    logger = logging.getLogger("aegis")
    logger.addHandler(MessageHandler())
    logger.setLevel(logging.INFO)
    try:
        app()
    except AegisError as error:
        complain("error", str(error))
        sys.exit(2)
    finally:
        gc.freeze()  # spares the last collection at exit

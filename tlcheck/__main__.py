"""The process's entry point. It imports next to nothing before it takes charge of Ctrl-C."""

import gc
import signal
import sys

INTERRUPTED, INTERNAL_ERROR = 130, 70


def run() -> None:
    """Python ends on an exception with status 1, which here means findings."""
    interruptions = []

    def interrupt(number: int, _: object) -> None:
        interruptions.append(number)
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, interrupt)
    # The passes make many small objects and few cycles; eager collection doubles their time.
    # `analyze` needs nearly all of them until a file is done, and collects between files.
    gc.set_threshold(5_000_000 if sys.argv[1:2] in (["analyze"], ["analyse"]) else 200_000)
    try:
        from tlcheck.cli import main

        main(prog_name="tlcheck")
    except (Exception, KeyboardInterrupt) as error:
        # An import that is interrupted may raise any other error in its place.
        if interruptions:
            sys.exit(INTERRUPTED)
        sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(INTERNAL_ERROR)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        # Python would search all that the run has made for cycles, only to exit.
        gc.freeze()


if __name__ == "__main__":
    run()

"""The `primacy` command. Each subcommand is the `main` of its own module, loaded on demand."""

import errno
import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence

from primacy.compilation import keep_compiled_code
from primacy.errors import InputError, PrimacyError, unknown_name
from primacy.progress import log

GROUPS = {
    "People": {
        "analyze": "Audit trial data and measure outcome primacy",
        "fit": "Fit choice models to each participant",
        "compare": "Compare models by likelihood and by behaviour",
        "simulate": "Let a model play a task",
        "recover": "Check parameter recovery, model recovery and power on a design",
        "samples": "Write a small simulated study to try these on",
    },
    "Deep RL": {
        "train": "Train one agent, with or without resets",
        "evaluate": "Score a trained policy, and record it",
        "sweep": "Run a grid of agents, tasks, settings and seeds",
        "report": "Aggregate runs or score tables, with intervals",
        "diagnose": "Plot a run's plasticity diagnostics",
    },
    "Both": {
        "demo": "See both effects in a few minutes, offline",
        "reproduce": "Run a whole study",
        "fetch": "Download public data into the cache",
        "doctor": "Check devices, simulators and rendering",
    },
}
COMMANDS = [name for group in GROUPS.values() for name in group]
# `doctor` must survive a broken JAX.
_WITHOUT_JAX = ("report", "diagnose", "fetch", "samples", "doctor")
_BAD_PATH = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENAMETOOLONG)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Exit with 2 on bad input, 1 on a failure, and 130 when interrupted."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows redirects in a narrow code page.
        sys.stdout.reconfigure(errors="backslashreplace")
    handler, level = _Notices(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False  # Some simulators give the root logger a handler of their own.
    try:
        _dispatch(*(sys.argv[1:] if arguments is None else arguments))
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        refusal = _refusal(error)
        if not refusal and not isinstance(error, PrimacyError | OSError):
            raise
        log.error("%s", refusal or error)
        sys.exit(2 if refusal else 1)
    except KeyboardInterrupt as interruption:
        log.info("%s", str(interruption) or "Interrupted.")
        sys.exit(130)
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = True


def _refusal(error: Exception) -> str | None:
    """The message, if the error means that the command needs other input."""
    if isinstance(error, InputError):
        return str(error)
    code = error.errno if isinstance(error, OSError) else None
    exhausted = isinstance(error, RuntimeError) and "RESOURCE_EXHAUSTED" in str(error)  # JAX's.
    if isinstance(error, MemoryError) or code == errno.ENOMEM or exhausted:
        return "There is not enough memory. Allow more, or use less data or smaller settings."
    if isinstance(error, OSError) and error.filename and code in _BAD_PATH:
        return f"Cannot use {error.filename}: {error.strerror}. Fix that, or choose another path."
    return None


def _dispatch(command: str = "--help", *arguments: str) -> None:
    if command in ("-h", "--help"):
        print(_overview())
    elif command == "--version":
        from importlib.metadata import version

        print(f"primacy {version('primacy')}")
    elif command in COMMANDS:
        import tyro

        from primacy.cli.repeats import merged

        if command not in _WITHOUT_JAX:
            keep_compiled_code()
        module = importlib.import_module(f"primacy.cli.{command}")
        # The flags of `train` depend on the classes that its arguments name.
        function = module.main_for(arguments) if command == "train" else module.main
        config = (
            tyro.conf.FlagCreatePairsOff,
            tyro.conf.PositionalMetavarFromFieldName,
            tyro.conf.DisallowNone,
        )
        tyro.cli(
            function, prog=f"primacy {command}", args=merged(function, arguments), config=config
        )
    else:
        raise unknown_name("command", command, COMMANDS)


def _overview() -> str:
    lines = [
        "usage: primacy COMMAND [--help] ...",
        "",
        "Measure, model and remove the hold that first experiences have on a learner.",
    ]
    for title, commands in GROUPS.items():
        lines += ["", f"{title}:", *(f"  {name:<11}{job}" for name, job in commands.items())]
    return "\n".join([*lines, "", "Example: primacy demo --out demo"])


class _Notices(logging.Handler):
    """Prints to the current standard error, which a progress bar may have taken over."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.title()}: " if record.levelno > logging.INFO else ""
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)

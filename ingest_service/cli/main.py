"""Parses the command line. Each command imports what it needs, so that all of them start fast."""

import argparse
import importlib
import math
import os
import signal
import sys
from datetime import datetime

from ingest_service import defaults


def _whole_number(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**63:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def _moment(text: str) -> int:
    """Parse a date or a time to epoch seconds. Without an offset, it is local time."""
    try:
        return max(1, math.ceil(datetime.fromisoformat(text).timestamp()))
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a time such as 2040-04-12 or 2040-04-12T08:00"
        ) from None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lecture-ingest",
        description="Turns lecture slides and recordings into a search index.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, module: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(module=module)
        return sub

    def server_command(name: str, summary: str) -> argparse.ArgumentParser:
        sub = command(name, "server", summary)
        sub.add_argument("--data", metavar="DIR", help="the data folder (default: data)")
        sub.epilog = "All other settings are LECTURE_INGEST_* variables; see `lecture-ingest settings`."
        return sub

    def client_command(
        name: str, summary: str, ids: int, module: str = "commands"
    ) -> argparse.ArgumentParser:
        sub = command(name, module, summary)
        for flag, default, metavar, text in (
            ("target", defaults.TARGET, "HOST:PORT", "the service"),
            ("base-url", defaults.BASE_URL, "URL", "the Artemis installation, which is the tenant"),
        ):
            default = os.environ.get(f"LECTURE_INGEST_{flag.upper().replace('-', '_')}") or default
            sub.add_argument(
                f"--{flag}", default=default, metavar=metavar, help=f"{text} (default: %(default)s)"
            )
        sub.add_argument(
            "--tls-ca",
            default=os.environ.get("LECTURE_INGEST_TLS_CA"),
            metavar="FILE",
            help="use TLS, and trust this authority; `system` trusts the public ones",
        )
        for flag in ("course", "lecture", "unit"):
            text = f"the {flag}'s id (default: {ids or 'any'})"
            if (name, flag) == ("ingest", "unit"):
                text = "the unit's id (default: the one named like the file, or else a new one)"
            sub.add_argument(f"--{flag}", type=_whole_number, default=ids, metavar="N", help=text)
        sub.add_argument("--json", action="store_true", help="print the final message as JSON")
        return sub

    serve = server_command("serve", "run the service, with a local sidecar unless one is named")
    serve.add_argument("--port", metavar="N", help="the gRPC port (default: 50061)")
    serve.add_argument(
        "--http-port", metavar="N", help="the port of the console and of Artemis's routes (default: 50080)"
    )
    serve.add_argument("--host", help="the address; any but loopback needs LECTURE_INGEST_TOKENS")
    serve.add_argument("--role", choices=["all", "api", "worker"], help="answer calls, run jobs, or both")
    sidecar = server_command("sidecar", "run only a supervised sidecar, for services to share")
    sidecar.add_argument("--port", metavar="N", default=8001, help="Triton's port (default: %(default)s)")
    sidecar.add_argument(
        "--host",
        dest="sidecar_host",
        metavar="HOST",
        help="any but loopback needs LECTURE_INGEST_SIDECAR_TLS",
    )
    reindex = server_command("reindex", "write all units to the configured index and embedding model")
    for sub in (serve, reindex):
        sub.add_argument("--sidecar", metavar="HOST:PORT", help="use these sidecars and start none")

    ingest = client_command(
        "ingest", "replace a unit's content, or ingest a whole folder", ids=1, module="ingest"
    )
    ingest.add_argument(
        "sources",
        nargs="+",
        metavar="FILE_OR_URL",
        help="a deck or document, a recording, a transcript; or one folder",
    )
    ingest.add_argument("--name", default="", help="the unit's name")
    ingest.set_defaults(unit=None)  # it is then chosen by name
    ingest.add_argument("--notes", action="store_true", help="also index speaker notes, for students to find")
    ingest.add_argument("--detach", action="store_true", help="queue the job and return at once")
    ingest.add_argument("--backlog", action="store_true", help="queue the job behind fresh uploads")
    ingest.add_argument("--force", action="store_true", help="publish even if nothing has changed")
    ingest.add_argument(
        "--revision", type=_whole_number, metavar="N", help="refused if below the unit's latest"
    )
    ingest.add_argument("--request-id", default="", metavar="ID", help="repeating it returns the same job")

    folder = ingest.add_argument_group("for a folder")
    for flag, text in (("include", "also take"), ("exclude", "skip")):
        folder.add_argument(
            f"--{flag}",
            action="append",
            default=[],
            metavar="GLOB",
            help=f"{text} what matches; may be repeated",
        )
    folder.add_argument("--dry-run", action="store_true", help="only show what would be done")
    folder.add_argument("--prune", action="store_true", help="delete the units whose files are gone")

    reread = client_command(
        "reread", "read outdated units again from their stored files", ids=0, module="reread"
    )
    reread.add_argument("--all", action="store_true", help="also the units that are not outdated")
    reread.add_argument("--detach", action="store_true", help="queue the jobs and return at once")
    restore = client_command(
        "restore", "undo a unit's last upload or delete, for a day after it", ids=1, module="restore"
    )
    restore.add_argument("id", nargs="?", default="", metavar="ID", help="put back this job's files instead")
    restore.add_argument("--detach", action="store_true", help="queue the job and return at once")
    for sub in (ingest, reread, restore):
        sub.add_argument(
            "--password",
            default=os.environ.get("LECTURE_INGEST_PASSWORD", ""),
            help="of a PDF; LECTURE_INGEST_PASSWORD keeps it out of the process list",
        )

    search = client_command("search", "find passages", ids=0)
    search.add_argument("query", nargs="+", metavar="QUERY")
    search.add_argument(
        "--limit", type=_whole_number, default=10, metavar="N", help="at most 100 (default: 10)"
    )
    search.add_argument(
        "--min-score", type=float, default=0, metavar="X", help="0.5 keeps only hits that claim to answer"
    )
    search.add_argument(
        "--kind", action="append", choices=["slide", "description", "speech", "faq"], help="may be repeated"
    )
    show = client_command("show", "print what is stored for a unit", ids=1)
    show.add_argument("--include-hidden", action="store_true", help="also what students may not read yet")
    client_command("units", "list the units", ids=0)
    delete = client_command("delete", "remove a unit and cancel its job", ids=1)
    delete.add_argument("--purge", action="store_true", help="also erase its files and model results now")
    hide = client_command("hide", "keep slides, or a whole unit, from students", ids=1, module="visibility")
    hide.add_argument(
        "--until", type=_moment, metavar="TIME", help="such as 2040-04-12T08:00 (default: no end)"
    )
    unhide = client_command("unhide", "show hidden slides again", ids=1, module="visibility")
    unhide.add_argument("--all", action="store_true", help="every slide, also of earlier decks")
    for sub in (hide, unhide):
        sub.add_argument("pages", nargs="*", metavar="PAGE", help="a position in the file, or a range: 3 5-7")
    release = client_command("release", "make a hidden unit readable", ids=1, module="visibility")
    release.add_argument(
        "--at", type=_moment, metavar="TIME", help="keep it hidden until then (default: now)"
    )
    jobs = client_command("jobs", "list jobs, or show one with its events", ids=0)
    jobs.add_argument("id", nargs="?", metavar="ID")
    jobs.add_argument("--watch", action="store_true", help="follow the job with this ID to its end")
    jobs.add_argument(
        "--limit", type=_whole_number, default=50, metavar="N", help="at most 500 (default: 50)"
    )
    client_command("cancel", "stop a job", ids=0).add_argument("id", metavar="ID")
    client_command("doctor", "say what is missing or unreachable", ids=0, module="doctor")
    command("settings", "configuration", "explain every LECTURE_INGEST_* variable")
    return parser


def main() -> None:
    # Inside an import, KeyboardInterrupt can turn into any error. There is nothing to clean up yet.
    handler = signal.signal(signal.SIGINT, lambda *_: os._exit(128 + signal.SIGINT))
    options = _parser().parse_args()
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    module = importlib.import_module(f"ingest_service.cli.{options.module}")
    try:
        signal.signal(signal.SIGINT, handler)
        sys.exit(module.run(options))
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:  # piped into `head`
        os._exit(128 + signal.SIGPIPE)

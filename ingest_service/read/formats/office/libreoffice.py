"""Converts files with LibreOffice, which may run no macro, and reach neither the network nor other files."""

import ctypes
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from py_landlock import AccessFs, Landlock, LandlockError

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.read.file import Limits

SETTINGS: dict[str, dict[str, str | int]] = {
    "Office.Common/Security/Scripting": {
        "DisableMacrosExecution": "true",
        "MacroSecurityLevel": 3,
        "BlockUntrustedRefererLinks": "true",
        "DisableActiveContent": "true",
    },
    "Office.Writer/Content/Update": {"Link": 2},  # never
    "Setup/Office": {"ooSetupInstCompleted": "true"},
}
# Its libraries, settings and fonts.
READABLE = """
    /usr /lib /lib64 /etc/fonts /etc/libreoffice /etc/ld.so.cache /etc/localtime /etc/passwd
    /etc/nsswitch.conf /var/lib/libreoffice /var/cache/fontconfig /var/spool/libreoffice
    /proc/self /sys/devices/system/cpu /dev/urandom
"""
RESTART = 81  # its status after it has made its profile
PR_SET_PDEATHSIG = 1


def program(limits: Limits) -> Path | None:
    """Find the program itself. The script in front of it would leave it running when it is killed."""
    script = shutil.which(limits.libreoffice) if limits.libreoffice else None
    binary = Path(script).resolve().with_name("soffice.bin") if script else None
    return binary if binary and binary.exists() else None


def converted(content: bytes, source: str, target: str, limits: Limits, pages: int = 0) -> bytes:
    """Convert a file that has the import filter `source` to the suffix `target`.

    That may take as long as opening a file, and a tenth of that for each of its `pages`.
    """
    if not (binary := program(limits)):
        raise IngestError(
            Reason.SOURCE_UNSUPPORTED,
            "is in a format that needs LibreOffice, which the service does not have. "
            "Save it as .pptx, .docx or PDF, or install LibreOffice.",
        )
    seconds = limits.step_seconds * (1 + pages / 10)
    remaining = signal.alarm(0)  # the parser's own limit waits
    try:
        os.makedirs(gettempdir(), 0o700, exist_ok=True)
        with TemporaryDirectory() as name:
            (folder := Path(name)).joinpath("file").write_bytes(content)
            _run(
                binary,
                folder,
                [f"--infilter={source}", "--convert-to", target, "--outdir", "out", "file"],
                seconds,
            )
            return (folder / f"out/file.{target}").read_bytes()
    except subprocess.TimeoutExpired:
        problem = f"took LibreOffice more than {seconds:.0f} s to convert. Export it as PDF."
        raise IngestError(Reason.LIMIT_EXCEEDED, problem) from None
    except FileNotFoundError:
        problem = "is damaged, or has a password: LibreOffice cannot open it. Export it as PDF."
        raise IngestError(Reason.SOURCE_DAMAGED, problem) from None
    finally:
        signal.alarm(remaining)


def _run(binary: Path, folder: Path, arguments: list[str], seconds: float) -> None:
    items = (
        f'<item oor:path="/org.openoffice.{path}"><prop oor:name="{name}">'
        f"<value>{value}</value></prop></item>"
        for path, values in SETTINGS.items()
        for name, value in values.items()
    )
    (folder / "profile/user").mkdir(parents=True)
    (folder / "profile/user/registrymodifications.xcu").write_text(
        f'<oor:items xmlns:oor="http://openoffice.org/2001/registry">{"".join(items)}</oor:items>'
    )
    options = [
        f"-env:UserInstallation={(folder / 'profile').as_uri()}",
        "--headless",
        "--norestore",
        "--nolockcheck",
    ]
    for _ in range(2):
        done = subprocess.run(
            [binary, *options, *arguments],
            cwd=folder,
            # None of the service's secrets.
            env={"HOME": str(folder), "TMPDIR": str(folder), "SAL_USE_VCLPLUGIN": "svp", "LANG": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=seconds,
            preexec_fn=partial(_confine, binary.parent.parent, folder),
        )
        if done.returncode != RESTART:
            return


def _confine(installation: Path, folder: Path) -> None:
    """Make this process end with its parent. Where the kernel has Landlock, it also enforces the settings."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    with suppress(LandlockError):
        rules = Landlock(strict=False).allow_read_write(folder)
        for path in filter(os.path.exists, [str(installation), *READABLE.split()]):
            listing = AccessFs.READ_DIR if os.path.isdir(path) else AccessFs(0)
            rules.add_path_rule(path, access=AccessFs.READ_FILE | AccessFs.EXECUTE | listing)
        rules.add_path_rule("/dev/null", access=AccessFs.READ_FILE | AccessFs.WRITE_FILE)
        rules.add_path_rule("/tmp", access=AccessFs.MAKE_SOCK | AccessFs.REMOVE_FILE)  # for its socket
        rules.apply()

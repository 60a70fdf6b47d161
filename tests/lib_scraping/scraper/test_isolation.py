"""A badly behaved library costs its own callables, and nothing outside the sandbox."""

import os
import socket
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.packages import Project, code_of, processes_mentioning

SECRET = "hunter2-token"

UNRULY = """
import builtins, ctypes, mmap, os, signal, socket, subprocess, sys, threading, time

STRICT = False
libc = ctypes.CDLL(None, use_errno=True)

def a_healthy(count: int): return count + 1
def segfaults(): ctypes.string_at(0)
def aborts(): os.abort()
def hangs(): time.sleep(600)
def deadlocks(): threading.Event().wait()
def spins():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    while True: pass
def exits(): sys.exit(3)
def exits_hard(): os._exit(0)
def forks():
    if os.fork() == 0: time.sleep(600)
def forks_from_c():
    if libc.fork() < 0: raise OSError("no fork")
def runs_a_command(): subprocess.run(["touch", "{outside}/command"])
def allocates(): return bytearray(50 << 30)
def writes_outside(): open("{outside}/new", "w").write("x")
def writes_outside_quietly():
    try: open("{outside}/quiet", "w")
    except OSError: pass
def writes_outside_from_c():
    if libc.creat(b"{outside}/from_c", 0o644) < 0: raise OSError("refused")
def deletes_outside_from_c():
    if libc.unlink(b"{outside}/kept") < 0: raise OSError("refused")
def changes_a_mode_from_c(): libc.chmod(b"{outside}/kept", 0o777)
def reads_outside(): raise ValueError(open("{outside}/kept").read())
def reads_the_projects_dotenv(): raise ValueError(open("{source}/.env").read())
def connects(): socket.create_connection(("127.0.0.1", {port})).send(b"hello")
def opens_a_socket_from_c():
    if libc.socket(2, 2, 0) < 0: raise OSError("refused")
def reads_a_secret(): raise ValueError(os.environ["SERVICE_TOKEN"])
def changes_directory(): os.chdir("/")
def changes_a_builtin(): builtins.divmod = None
def patches_the_standard_library(): time.gmtime = None
def changes_a_flag():
    global STRICT
    STRICT = True
_hidden = threading.local()
def get_mode(): return getattr(_hidden, "mode", "plain")
def set_mode(mode: str): _hidden.mode = mode
def reloads_itself(): del sys.modules[__name__]
def closes_its_files(): os.closerange(3, 256)
def litters(): open("litter", "w").close()
def moves_a_file():
    os.mkdir("a"); os.mkdir("b"); open("a/x", "w").close()
    os.rename("a/x", "b/x"); os.link("b/x", "a/y")
def moves_outside_from_c():
    open("x", "w").close()
    if libc.rename(b"x", b"{outside}/moved") < 0: raise OSError("refused")
def z_healthy():
    print("noise on stdout")
    assert not STRICT and divmod(4, 2) and not os.listdir(".")
"""


@pytest.fixture(scope="module")
def run(everycall, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unruly")
    outside, scratch = folder / "outside", Path(tempfile.mkdtemp())
    outside.mkdir()
    (outside / "kept").write_text(SECRET)
    (outside / "kept").chmod(0o600)
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        files = {
            "unruly/__init__.py": UNRULY.format(
                outside=outside, port=port, source=folder / "source"
            ),
            "unruly/daemon.py": "import os, time\nif not os.fork():\n os.setsid(); time.sleep(600)",
            ".env": SECRET,
        }
        project = Project(everycall, folder, "unruly", files)
        variables = {"SERVICE_TOKEN": SECRET, "TMPDIR": str(scratch)}
        done = project.run("--try-limit", "1", "-n", "2", "--debug", env=variables)
        assert done.returncode == 0, done.stderr
        server.setblocking(False)
        yield SimpleNamespace(
            project=project, done=done, outside=outside, server=server, scratch=scratch
        )
    scratch.rmdir()


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("segfaults", "crashed"),
        ("aborts", "crashed"),
        ("hangs", "hung"),
        ("spins", "hung"),
        ("deadlocks", "hung"),
        ("exits", "exited"),
        ("exits_hard", "exited"),
        ("forks", "starts a process"),
        ("runs_a_command", "starts a process"),
        ("allocates", "out of memory"),
        ("writes_outside", "writes outside its folder"),
        ("writes_outside_quietly", "writes outside its folder"),
        ("reads_outside", "reads outside its folder"),
        ("connects", "needs the network"),
        ("changes_directory", "changes global state"),
        ("changes_a_builtin", "changes global state"),
        ("patches_the_standard_library", "changes global state"),
        ("changes_a_flag", "changes global state"),
        ("reloads_itself", "changes global state"),
    ],
)
def test_misbehaviour_is_recorded_as_the_reason(run, name, reason):
    entry = run.project.entries[f"unruly.{name}"]
    assert (entry["status"], entry["reason"]) == ("failed", reason)


@pytest.mark.parametrize(
    "name", ["forks", "writes_outside", "moves_outside", "deletes_outside", "opens_a_socket"]
)
def test_the_kernel_refuses_what_python_cannot_see(run, name):
    assert run.project.entries[f"unruly.{name}_from_c"]["error"].startswith("OSError")


def test_healthy_functions_are_catalogued(run):
    assert code_of(run.project.entries["unruly.a_healthy"]) == "a_healthy(3)"
    assert code_of(run.project.entries["unruly.z_healthy"]) == "z_healthy()"


def test_a_file_can_move_between_scratch_folders(run):
    assert code_of(run.project.entries["unruly.moves_a_file"]) == "moves_a_file()"


def test_a_setter_is_held_to_its_getter(run):
    assert code_of(run.project.entries["unruly.set_mode"]) == "set_mode(get_mode())"


def test_nothing_outside_is_touched(run):
    assert os.listdir(run.outside) == ["kept"]  # noqa: PTH208
    assert (run.outside / "kept").stat().st_mode & 0o777 == 0o600
    with pytest.raises(BlockingIOError):
        run.server.accept()


def test_no_secret_leaks(run):
    written = [file.read_bytes() for file in run.project.out.rglob("*") if file.is_file()]
    assert not any(SECRET.encode() in content for content in written)
    assert SECRET not in run.done.stdout + run.done.stderr
    assert run.project.entries["unruly.reads_a_secret"]["error"] == "KeyError: 'SERVICE_TOKEN'"


def test_the_protections_are_printed(run):
    assert (
        "Sandbox: no network, writes only in a scratch folder, home unreadable" in run.done.stderr
    )


def test_no_process_and_no_scratch_file_outlives_the_run(run):
    assert processes_mentioning(str(run.scratch)) == []
    assert list(run.scratch.iterdir()) == []

"""The settings, what is said when one is wrong, and the store's own upkeep."""

import asyncio
import socket
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import pytest
from engines.helpers import FIX, Fleet, applied, fixing
from support.cluster import free_port, program
from support.harness import handrail

from handrail.store import postgres
from handrail.store.base import StoreError

server = pytest.mark.server
HEAVY = ("temporalio", "psycopg", "handrail.engines.temporal", "handrail.store.postgres")


@pytest.mark.slow
def test_with_none_set_nothing_of_it_is_imported(project):
    project.script(fixing())
    argv = [sys.executable, "-X", "importtime", "-m", "handrail", *project.run_arguments(FIX)]
    ran = subprocess.run(argv, capture_output=True, text=True, check=True)
    assert "handrail.engines.local" in ran.stderr
    assert [name for name in HEAVY if name in ran.stderr] == []


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--engine", "temporal://127.0.0.1"], "--store postgresql://"),
        (["--engine", "127.0.0.1:7233"], "--engine takes"),
        (["--store", "mysql://127.0.0.1"], "--store takes"),
        (["--detach"], "--detach needs --engine"),
    ],
)
def test_settings_that_do_not_fit_are_refused(project, flags, said):
    ran = project.run(FIX, *flags)
    assert (ran.code, said in ran.err, project.calls()) == (2, True, [])


@server
def test_a_wrong_setting_leaves_no_run_and_shows_no_password(project, fleet, monkeypatch):
    nobody = f"127.0.0.1:{free_port()}"
    for name, value, said in (
        ("HANDRAIL_ENGINE", f"temporal://{nobody}", f"cannot use temporal://{nobody}"),
        ("HANDRAIL_ENGINE", "temporal://", "temporal://HOST:PORT"),
        ("TEMPORAL_NAMESPACE", "missing", "Namespace missing is not found"),
        ("TEMPORAL_TASK_QUEUE", "\udcff", "cannot use temporal://"),
        ("HANDRAIL_REMOTE", "", "--remote GIT_URL"),
        ("HANDRAIL_REMOTE", str(project.folder / "no.git"), "remote"),
        ("HANDRAIL_STORE", f"postgresql://me:hunter22@{nobody}/db", "cannot use the store"),
        ("HANDRAIL_STORE", fleet.store.replace(fleet.cluster.password, "hunter22"), "password"),
        ("HANDRAIL_STORE", fleet.store + "_missing", "does not exist"),
    ):
        with monkeypatch.context() as patch:
            patch.setenv(name, value)
            rans = [project.run(FIX)]
            if name != "HANDRAIL_REMOTE":
                rans.append(project.finish(project.spawn("worker")))
        for ran in rans:
            assert (ran.code in (1, 2), said in ran.err) == (True, True), (name, ran)
            assert not any(t in ran.err for t in ("hunter22", fleet.cluster.password, "Traceback"))
    assert handrail("runs", "--json").json == []


@server
def test_flags_and_a_namespace_of_ones_own(project, fleet, monkeypatch):
    address = f"127.0.0.1:{fleet.cluster.temporal_port}"
    argv = [program("temporal"), "operator", "namespace", "create", "--address", address]
    subprocess.run([*argv, "--namespace", fleet.name], check=True, capture_output=True)
    monkeypatch.setenv("TEMPORAL_NAMESPACE", fleet.name)
    monkeypatch.setenv("UNRELATED", "not UTF-8: \udcff")
    fleet.worker()
    flags = []
    for name in ("engine", "store", "remote"):
        flags += [f"--{name}", fleet.settings[f"HANDRAIL_{name.upper()}"]]
        monkeypatch.delenv(f"HANDRAIL_{name.upper()}")
    ran = project.run(FIX, "--apply", *flags, script=fixing())
    assert (ran.code, (project.repo / "fixed").read_text()) == (0, "again\n")
    query = f"WorkflowId = 'handrail-{ran.json['run']}'"
    assert fleet.cluster.ask(lambda client: client.count_workflows(query)).count == 0


@contextmanager
def behind_tls(port, certificate):
    """Another port, which takes only TLS from a client that has the certificate."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    context.set_alpn_protocols(["h2"])
    context.verify_mode = ssl.CERT_REQUIRED

    async def copy(reader, writer):
        with suppress(OSError), closing(writer):
            while data := await reader.read(65536):
                writer.write(data)

    async def relay(reader, writer):
        inner = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(reader, inner[1]), copy(inner[0], writer))

    async def serve():
        async with await asyncio.start_server(relay, sock=listener, ssl=context):
            await asyncio.to_thread(done.wait)

    listener, done = socket.create_server(("127.0.0.1", 0)), threading.Event()
    threading.Thread(target=asyncio.run, args=[serve()], daemon=True).start()
    try:
        yield listener.getsockname()[1]
    finally:
        done.set()


@server
def test_tls_is_set_by_temporals_own_variables(project, fleet, monkeypatch):
    certificate, key = project.folder / "tls.pem", project.folder / "tls.key"
    argv = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    argv += ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run([*argv, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    with behind_tls(fleet.cluster.temporal_port, certificate) as port:
        engine = f"temporal://127.0.0.1:{port}"
        assert "cannot use temporal://" in project.run(FIX, "--engine", engine).err
        paths = {"SERVER_CA_CERT": certificate, "CLIENT_CERT": certificate, "CLIENT_KEY": key}
        for name, path in paths.items():
            monkeypatch.setenv(f"TEMPORAL_TLS_{name}_PATH", str(path))
        worker = fleet.worker(HANDRAIL_ENGINE=engine)
        assert project.run(FIX, "--engine", engine, script=fixing()).code == 0
        worker.kill()


@server
def test_a_worker_of_another_store_is_named_and_does_nothing(project, fleet):
    project.script(fixing())
    with closing(Fleet(fleet.cluster)) as other:
        stranger = fleet.worker(HANDRAIL_STORE=other.store)
        submitter = project.spawn(*project.run_arguments(FIX))
        assert any("has another --store" in line for line in submitter.stderr)
        stranger.terminate()
        assert (stranger.wait(90), project.calls()) == (0, [])
    fleet.worker()
    assert (project.finish(submitter).code, applied(project)) == (0, "again\n")


@server
def test_a_worker_that_lacks_something_pauses_the_run(project, fleet):
    unfit = fleet.worker(HANDRAIL_REMOTE="")
    ran = project.run(FIX, script=fixing())
    assert (ran.code, ran.json["error"]["code"], project.calls()) == (3, "no_remote", [])
    unfit.terminate()
    unfit.wait(90)
    fleet.worker()
    assert handrail("resume", "last").code == 0

    (project.folder / "kit").mkdir()
    uses = 'steps:\n  gate: {run: [test, "!", -e, "{{ workflow_dir }}/forbidden"]}'
    path = project.contract(
        f"steps:\n  go: {{ask: Go?}}{uses.removeprefix('steps:')}", "kit/c.yaml"
    )
    assert project.run(path).code == 3
    path.parent.rename(project.folder / "elsewhere")
    fleet.worker()
    assert handrail("answer", "last", "yes", "--json").json["error"]["code"] == "no_workflow_dir"


@server
def test_a_pooler_in_transaction_mode_is_named(fleet):
    with closing(postgres.PostgresStore(fleet.store)) as store:
        # As in a pooled session that did not prepare the statements which this client did.
        for _ in range(10):
            store.meta("id")
        store._db.pgconn.exec_(b"DEALLOCATE ALL")
        with pytest.raises(StoreError, match="must be in session mode"):
            store.meta("id")


@server
def test_the_store_is_created_and_migrated_once_by_whoever_comes_first(fleet, monkeypatch):
    def open_at_once():
        with ThreadPoolExecutor(4) as threads:
            stores = list(threads.map(postgres.PostgresStore, [fleet.store] * 4))
        ids = {store.meta("id") for store in stores}
        for store in stores:
            store.close()
        return ids

    ids, now = open_at_once(), postgres.MIGRATIONS
    later = [*now, "CREATE TABLE later (n INTEGER); INSERT INTO later VALUES (1)"]
    monkeypatch.setattr(postgres, "MIGRATIONS", [*later, "SELECT a mistake"])
    with pytest.raises(StoreError):
        open_at_once()
    monkeypatch.setattr(postgres, "MIGRATIONS", later)
    assert (len(ids), open_at_once(), fleet.sql("SELECT * FROM handrail.later")) == (1, ids, [(1,)])
    monkeypatch.setattr(postgres, "MIGRATIONS", now)
    assert "upgrade this one" in handrail("runs").err
    fleet.sql(f"UPDATE handrail.meta SET value = '{len(now)}' WHERE name = 'migrations'")

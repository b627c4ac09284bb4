import socket
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pandas as pd
import psutil
import pytest

from fundusbench.benchmark import cli
from fundusbench.benchmark.evaluation.result import Result
from fundusbench.benchmark.serving import HOST, free_port
from fundusbench.core.processes import kill_tree


def test_commands_started_at_once_share_one_sound_store_though_its_creator_is_killed(desk):
    for name in ("metrics.py", "benchmark.py", "random.py"):  # The user's own modules do no harm either.
        Path(name).write_text("raise RuntimeError('hers')")
    victim = desk.start("out=victim")
    desk.wait_for(Path("mlflow.db.partial").exists)
    rivals = [desk.start(f"out=rival{number}") for number in range(2)]
    kill_tree(victim.pid)
    victim.communicate()
    rivals[0].stdout.close()  # As `| head` does, which must not keep it from logging.
    assert "MLflow:  run" in rivals[1].communicate()[0]
    assert [rival.wait() for rival in rivals] == [0, 0]
    with closing(sqlite3.connect("mlflow.db")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert store.execute("SELECT status FROM runs").fetchall() == [("FINISHED",)] * 2


def test_a_run_is_logged_whole_whatever_its_keys_and_values(desk, logged, capsys):
    desk.write_model("if number == 2: raise ValueError('bad eye')")
    Path("model.py").write_text(Path("model.py").read_text().replace("cut=100", "cut=100, **more"))
    odd = ["segmenter.args.a@b[0]+=1", "segmenter.args.long=" + "x" * 7000]
    assert cli.main(["run", *desk.keys, *odd, "seed=5", "out=out"]) == 1
    (run,) = logged()
    assert run.info.run_id in capsys.readouterr().out
    assert (run.info.status, run.data.metrics["dice"]) == ("FAILED", pytest.approx(2 / 3))
    assert (run.data.params["seed"], run.data.params["region"]) == ("5", "fov")
    assert run.data.params["segmenter.args.a_b_0__"] == "1"
    assert "version.fundusbench" in run.data.tags
    fetched = Result.load(run.info.run_id)
    assert fetched.config["segmenter"]["args"] == {"a@b[0]+": 1, "long": "x" * 7000}
    assert fetched.cases.equals(Result.load("out").cases)


def spawn(stack, words, **options):
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    stack.callback(process.wait)
    stack.callback(kill_tree, process.pid)
    return process


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def test_dask_gives_the_local_rows_without_a_shared_folder_though_a_worker_is_killed(desk, tmp_path_factory):
    pytest.importorskip("distributed")
    from fundusbench.generators.atlas import BUILT_IN

    Path("own.atlas").write_bytes(BUILT_IN.read_bytes())
    Path("cut.txt").write_text("90")
    # The first Dask worker to be given a case is killed with it.
    Path("net.py").write_text(f"""
import os, pathlib, signal, time
def segment(image, weights):
    on_dask = os.getcwd() != {str(desk.folder)!r}
    assert on_dask != any(path.startswith({str(desk.folder)!r}) for path in (weights, __file__))
    try:
        if on_dask:
            os.mkdir({str(desk.folder / "killed")!r})
            os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(60)
    except FileExistsError:
        pass
    return image[..., 1] < int(pathlib.Path(weights).read_text())
""")
    keys = ["n=6", "generator.width=128", "generator.atlas=own.atlas", "metrics=[dice]", "workers=1"]
    keys += ["segmenter=python", "segmenter.call=net:segment", "segmenter.weights=cut.txt"]
    address = f"tcp://{HOST}:{(port := free_port(None, 0))}"
    dask = [sys.executable, "-m", "dask"]
    loopback = ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]
    with ExitStack() as stack:
        elsewhere = tmp_path_factory.mktemp("elsewhere")
        spawn(stack, [*dask, "scheduler", "--port", str(port), *loopback], cwd=elsewhere)
        desk.wait_for(lambda: listens(port))
        line = [*dask, "worker", address, "--nthreads", "1", "--no-nanny", *loopback]
        workers = [spawn(stack, line, cwd=elsewhere) for _ in range(2)]
        (scores,) = desk.run("engine=dask", f"engine.address={address}", "out=dask", keys=keys)
        assert [worker.poll() for worker in workers].count(None) == 1
    assert not scores.failures
    desk.run("out=local", keys=keys)
    pd.testing.assert_frame_equal(
        *(pd.read_csv(f"{out}/cases.csv").drop(columns="seconds") for out in ("dask", "local"))
    )


def test_dasks_own_cluster_listens_on_loopback_only(desk):
    pytest.importorskip("distributed")
    from fundusbench.benchmark.config.composition import compose
    from fundusbench.benchmark.config.scoring import RunConfig
    from fundusbench.benchmark.evaluation.evaluator import open_evaluator
    from fundusbench.benchmark.evaluation.planning import plan_jobs

    config = compose(RunConfig, [*desk.keys, "engine=dask"])
    with open_evaluator(config, desk.folder, store=desk.folder) as evaluator:
        assert evaluator.evaluate(plan_jobs([config]))[0].per_case.tolist() == [1, 1, 1]
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        ports = [each for process in family for each in process.net_connections() if each.status == "LISTEN"]
        assert {each.laddr.ip for each in ports} == {HOST}

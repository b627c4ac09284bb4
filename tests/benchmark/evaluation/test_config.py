import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fundusbench.benchmark import cli
from fundusbench.benchmark.config.composition import compose, compose_plan
from fundusbench.benchmark.config.files import _compose, config_files, read_yaml
from fundusbench.benchmark.config.saving import essentials, save_config
from fundusbench.benchmark.config.scoring import RunConfig
from fundusbench.core.errors import InputError

ODD_NAMES = ["my eyes", "a,b", "set [1]", "clínica (2024)", "x=y", "it's", "007", "1e3", "{a}"]


def swept(*words):
    return compose_plan(RunConfig, words, sweep=True).swept


def test_a_folder_named_as_a_built_in_camera_does_not_hide_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fives").mkdir()
    assert compose(RunConfig, ["generator.atlas=fives"]).generator.atlas == "fives"


@pytest.mark.parametrize("plus", ["", "+", "++"])
@pytest.mark.parametrize(
    ("wrong", "right"),
    [("generator.camera.nois", "generator.camera.noise"), ("sed", "seed"), ("cdr", "generator.disc.cdr")],
)
def test_a_misspelt_key_is_answered_with_the_right_one(plus, wrong, right, capsys):
    assert cli.main(["run", f"{plus}{wrong}=1"]) == 2
    message = capsys.readouterr().err
    assert f"Did you mean {right}" in message
    assert "Traceback" not in message


@pytest.mark.parametrize(
    ("word", "said"),
    [
        ("n=many", "a whole number"),
        ("n=0", "from 1 to"),
        ("generator.camera.noise=0,4", "add -m"),
        ("generator.camera.noise=[4,2]", r"\[low,high\]"),
        ("segmenter=frangy", "Did you mean frangi"),
        ("segmenter.root=masks", "belongs to segmenter=predictions"),
        ("region=all", "fov, image"),
        ("experiment=nois", "Did you mean noise"),
        ("frangi", "key=value"),
    ],
)
def test_a_wrong_value_is_told_what_was_expected(word, said):
    with pytest.raises(InputError, match=said):
        compose(RunConfig, [word])


def test_a_phantom_knob_is_refused_on_photographs():
    with pytest.raises(InputError, match=r"use degrade\.noise"):
        compose(RunConfig, ["dataset=stare", "generator.camera.noise=4"])


@pytest.mark.parametrize("name", ODD_NAMES)
@pytest.mark.parametrize("sweep", [False, True])
def test_a_path_works_as_typed(name, sweep, desk):
    (desk.folder / name).mkdir()
    words = ["dataset=folder", f"dataset.root={name}", f"out={name} out"]
    (config,) = compose_plan(RunConfig, words, sweep).configs
    assert (config.dataset.root, config.out) == (str(desk.folder / name), f"{name} out")


def test_commas_split_a_sweep_unless_the_whole_value_is_a_path(desk):
    assert swept("dataset=folder", "dataset.root=é 1,é 2") == [
        {"dataset.root": "é 1"},
        {"dataset.root": "é 2"},
    ]


def test_a_sweep_takes_ranges_and_lists():
    assert swept("seed=range(0,2)") == [{"seed": 0}, {"seed": 1}]
    assert [each["generator.camera.blur"] for each in swept("generator.camera.blur=0,[1,2]")] == [0, [1, 2]]


def test_a_swept_key_applies_to_the_segmenters_that_have_it():
    assert swept("segmenter=frangi,predictions", "segmenter.resize=true,false") == [
        {"segmenter": "frangi"},
        {"segmenter": "predictions", "segmenter.resize": True},
        {"segmenter": "predictions", "segmenter.resize": False},
    ]


def test_arguments_of_the_users_segmenter_take_any_key():
    words = ["segmenter=python", "segmenter.args={a:1}", "+segmenter.args.b.c=[1,2]", "segmenter.args.d=é ü"]
    assert compose(RunConfig, words).segmenter.args == {"a": 1, "b": {"c": [1, 2]}, "d": "é ü"}


@given(
    name=st.text(st.characters(exclude_categories=["Cs"]), max_size=12),
    args=st.dictionaries(st.text("ab.@[", min_size=1), st.none() | st.floats(-1, 1) | st.text("a1,$ ")),
)
def test_a_saved_config_gives_the_same_config(name, args, tmp_path_factory):
    config = compose(RunConfig, ["segmenter=python", "generator.camera.noise=[1,2]"])
    config.name, config.segmenter.args = name, args
    save_config(path := tmp_path_factory.mktemp("saved") / "config.yaml", essentials(config))
    assert essentials(compose(RunConfig, saved=path)) == essentials(config)


def test_the_command_line_wins_over_an_experiment():
    plan = compose_plan(RunConfig, ["experiment=noise", "segmenter=line", "n=2"])
    assert [list(swept) for swept in plan.swept] == [["generator.camera.noise"]] * 5
    assert {(type(each.segmenter).__name__, each.n) for each in plan.configs} == {("Line", 2)}


@pytest.mark.parametrize("name", config_files("experiment"))
def test_every_experiment_fits_its_command(name):
    command = read_yaml(config_files("experiment")[name])["command"]
    assert compose_plan(cli.load_command(command).Config, [f"experiment={name}"]).configs


def test_presets_compose_inside_the_users_own_hydra_application():
    from hydra import initialize
    from hydra.core.global_hydra import GlobalHydra

    _compose.cache_clear()
    with initialize(version_base=None):
        hers = GlobalHydra.instance().hydra
        for name in config_files("generator"):
            assert compose(RunConfig, [f"generator={name}"]).generator != compose(RunConfig).generator
        assert GlobalHydra.instance().hydra is hers


@pytest.mark.parametrize("command", cli.commands())
def test_every_command_has_help(command, capsys):
    assert cli.main([command, "--help"]) == 0
    assert capsys.readouterr().out.startswith(f"fundusbench {command}: ")


def test_help_gives_units_and_ranges_and_the_chosen_segmenters_keys(capsys):
    cli.main(["run", "segmenter=predictions", "--help"])
    text = " ".join(capsys.readouterr().out.split())
    assert "grey levels, or [low,high]" in text
    assert "segmenter.root=null" in text


def test_help_and_list_import_no_slow_library():
    program = "import sys; from fundusbench.benchmark.cli import main; main(['run', '-h']); main(['list']);"
    slow = {"numba", "pandas", "mlflow", "sklearn", "scipy.spatial"}
    program += f"print(*{slow} & set(sys.modules), file=sys.stderr)"
    done = subprocess.run([sys.executable, "-P", "-c", program], capture_output=True, text=True, check=True)
    assert "fundusbench.segmenters" in done.stdout
    assert done.stderr.split() == []


def test_a_checkpoint_goes_to_her_network_and_not_to_the_built_in_one_beside_it():
    words = ["segmenter=python,unet", "segmenter.weights=a.pt,b.pt"]
    *hers, built_in = (config.segmenter for config in compose_plan(RunConfig, words, True).configs)
    assert [each.weights[-4:] for each in hers] == ["a.pt", "b.pt"] and built_in.weights is None
    assert compose_plan(RunConfig, ["segmenter=frangi,unet", words[1]], True).configs[-1].segmenter.weights

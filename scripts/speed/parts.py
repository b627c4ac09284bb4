"""The timings of the kernels and the commands. Each part yields rows for the final table."""

from collections.abc import Iterator

from scripts.speed.measure import Bench, Figure

SMALL, FULL = 700, 3504  # STARE's and HRF's widths.
WIDTHS = (SMALL, 1752, FULL)  # About 0.3, 2 and 8 megapixels.
DEFAULT_WIDTH = 876
CROPS = 512
CLASSICAL = ("log_ann", "soares", "hoover", "staal", "mf_fdog", "frangi", "line", "cosfire")


def _growth(name: str, bench: Bench, job: str, *arguments: str) -> Figure:
    """Caches favour small pictures, so the time per pixel may rise a little."""
    _, middle, full = (bench.python(job, width, *arguments).wall for width in WIDTHS)
    return Figure(f"{name}: time per pixel at 8 over 2 megapixels", full / middle / 4, at_most=1.5)


def _beside(name: str, bench: Bench, ours: str, peer: str, times: float, quick: bool) -> Iterator[Figure]:
    for width in (FULL,) if quick else WIDTHS:
        ratio = bench.python(peer, width).wall / bench.python(ours, width).wall
        yield Figure(
            f"{name} at {width} px: times as fast as {peer}", ratio, at_least=times if width == FULL else 2
        )


def phantoms(bench: Bench, quick: bool) -> Iterator[Figure]:
    full = bench.python("phantom", FULL)
    yield Figure(
        "3504 px phantom, in SciPy Gaussian filters", full.wall / bench.python("scipy_gaussian", FULL).wall, 2
    )
    yield Figure("3504 px phantom, peak MB", full.peak, 1500)
    default = bench.python("phantom", DEFAULT_WIDTH).cpu / bench.python("scipy_gaussian", FULL).cpu
    yield Figure("Default phantom, in SciPy Gaussian filters", default, 0.1)
    yield Figure("565 px phantom, CPU s", bench.python("phantom", 565).cpu, 0.1)
    if not quick:
        yield _growth("Phantom", bench, "phantom")


def generate(bench: Bench, quick: bool) -> Iterator[Figure]:
    for width in (FULL,) if quick else WIDTHS:
        # The difference between two counts leaves out starting up and MLflow, which do not grow.
        counts = (8, 16) if width == FULL else (16, 96)
        few, many = (bench.command(f"generate generator.width={width} n={n} workers=1").wall for n in counts)
        ratio = (many - few) / (counts[1] - counts[0]) / bench.python("phantom", width).wall
        yield Figure(f"generate at {width} px: time to disk over time in memory", ratio, 2)


def metrics(bench: Bench, quick: bool) -> Iterator[Figure]:
    yield from _beside("Dice, AUC, HD95 and clDice", bench, "score", "monai_sklearn_skimage", 5, quick)
    if not quick:
        yield _growth("All metrics", bench, "score", "all")
        yield _growth("Field of view", bench, "find_fov")
        yield from _beside("Thinning", bench, "thin", "skimage_skeletonize", 2, quick)


def noise(bench: Bench, quick: bool) -> Iterator[Figure]:
    yield from _beside("evar", bench, "evar", "numpy_evar", 5, quick)
    if not quick:
        yield _growth("Noise spectrum", bench, "noise_spectrum")


def frangi(bench: Bench, quick: bool) -> Iterator[Figure]:
    yield from _beside("Frangi", bench, "frangi", "skimage_frangi", 15, quick)


def segmenters(bench: Bench, quick: bool) -> Iterator[Figure]:
    for name in CLASSICAL:
        seconds = bench.python("segment", SMALL, name).wall
        yield Figure(f"{name} at STARE's size, s", seconds, 0.1 if name == "log_ann" else 1)
    for name in () if quick else (*CLASSICAL, "unet"):
        yield _growth(name, bench, "segment", name)


def start(bench: Bench, quick: bool) -> Iterator[Figure]:
    for line in ("--help", "run --help", "list"):
        yield Figure(f"{line}, s", bench.command(line, repeats=3).wall, 1)
    yield Figure("The default run, s", bench.command("run", repeats=2).wall, 10)


def commands(bench: Bench, quick: bool) -> Iterator[Figure]:
    for width in WIDTHS:
        bench.command(f"generate generator.width={width} n=8 out=eyes{width}")
        folder = f"dataset=folder dataset.root=eyes{width}"
        for name in ("log_ann", "frangi"):
            bench.command(f"run generator.width={width} segmenter={name} out={name}{width}")
        bench.command(f"run {folder}")
        bench.command(f"compare log_ann{width} frangi{width}")
        bench.command(f"train {folder} out={width}.model")
        bench.command(f"fit {folder} out={width}.atlas")
        bench.command(f"realism {folder} generator.atlas={width}.atlas")
        bench.command(
            f"stress generator.width={width} knobs=[noise,blur] n=2 trials=4 samples=4 confirm=4 gallery=1"
        )
        bench.python("evaluate", width, "16")
    yield Figure("The default stress search, s", bench.command("stress").wall)


def cases(bench: Bench, quick: bool) -> Iterator[Figure]:
    for line in (
        "run n={n} out=a{n}",
        "run segmenter=frangi n={n} out=b{n}",
        "compare a{n} b{n}",
        "generate n={n}",
    ):
        usual, tenfold = (bench.command(line.format(n=n)) for n in (16, 160))
        name = line.format(n="N")
        yield Figure(f"{name}: time at 160 over 16 cases", tenfold.wall / usual.wall, 10)
        yield Figure(f"{name}: memory at 160 over 16 cases", tenfold.peak / usual.peak, 1.25)
    usual, tenfold = (bench.python("evaluate", DEFAULT_WIDTH, n) for n in ("16", "160"))
    yield Figure("evaluate: time at 160 over 16 cases", tenfold.wall / usual.wall, 11)


def features(bench: Bench, quick: bool) -> Iterator[Figure]:
    """Arteries and veins, biomarkers, `measure`, the suite, and crops for training."""
    for width in (DEFAULT_WIDTH,) if quick else WIDTHS:
        for name, job in {
            "The U-Net's vessels": ("segment", width, "unet"),
            "The U-Net's arteries and veins": ("segment", width, "unet", "av"),
            "fundusbench.biomarkers": ("biomarkers", width),
        }.items():
            yield Figure(f"{name} at {width} px, CPU s", bench.python(*job).cpu)
    yield Figure("Crops of 128 px a second, on one core", CROPS / bench.python("crops", 128, str(CROPS)).wall)
    bench.command("generate n=16 out=sixteen")
    for name, line in {
        "16 phantoms with target=av": "run segmenter=unet target=av",
        "An audit of 16 phantoms' biomarkers": "run segmenter=unet target=biomarkers",
        "measure on 16 photographs": "measure dataset=folder dataset.root=sixteen",
        "The quick suite of the U-Net": "suite segmenter=unet quick=true",
        **({} if quick else {"The suite of the U-Net": "suite segmenter=unet"}),
    }.items():
        yield Figure(f"{name}, s", bench.command(line).wall)

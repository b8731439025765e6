"""pomarium prepare, and what prune, inspect and import do with photos and cubes"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from cli.console import err, progress_bar
from cli.console import out as console
from engine.names import CUBE_SUFFIXES, PHOTO_SUFFIXES, Reduction, System

if TYPE_CHECKING:
    import pandas as pd

    from engine.trim.cubes.reflectance import References
    from scheduler.farm import Farm

WhiteOption = Annotated[Path | None, Option(help="A cube's white reference frame.")]
DarkOption = Annotated[Path | None, Option(help="A cube's dark frame.")]
TargetOption = Annotated[
    tuple[int, int, int, int] | None,
    Option(metavar="LEFT TOP WIDTH HEIGHT", help="A white panel or sphere in a cube's view, in pixels."),
]


def is_picture(path: Path) -> bool:
    if path.suffix.lower() in CUBE_SUFFIXES:
        from engine.trim.cubes.read import header_of

        return header_of(path) is not None
    return path.suffix.lower() in (*PHOTO_SUFFIXES, ".hdr")


def prepare(
    frames: Annotated[list[Path], Argument(help="ENVI cubes or photos. Several are stitched into one.", exists=True)],
    out: Annotated[Path, Option(help="A .hdr file for a cube, or .png or .jpg for a picture.", dir_okay=False)],
    white: WhiteOption = None,
    dark: DarkOption = None,
    target: TargetOption = None,
    reflectance: Annotated[float, Option(min=0.01, max=1, help="Of the white reference or target.")] = 1.0,
    band: Annotated[list[float] | None, Option(help="Keep the band nearest this wavelength in nm. Repeat it.")] = None,
    reduce: Annotated[
        Reduction | None, Option(help="Keep the most telling bands, or PCA's or PLS's components.")
    ] = None,
    keep: Annotated[int, Option(min=1, max=64, help="How many --reduce keeps.")] = 3,
    mask: Annotated[Path | None, Option(help="For PLS: an image of the first frame's size, not black on wood.")] = None,
) -> None:
    """Turn hyperspectral cubes into reflectance, keep fewer bands, and stitch overlapping frames."""
    if (band and reduce) or bool(mask) != (reduce == Reduction.PLS):
        raise BadParameter("Give --band or --reduce, not both. --mask goes with --reduce pls.")

    from engine.trim.cubes.preparing import Keeping, prepare_frames
    from engine.trim.cubes.reflectance import References

    with progress_bar("Preparing"):
        prepare_frames(
            frames, out, References(white, dark, target, reflectance), Keeping(band or [], reduce, keep, mask)
        )
    console.print(f"Wrote {out}")


def prune_picture(
    path: Path,
    system: System,
    out: Path,
    model: Path | None,
    device: str | None,
    trunk_mm: float | None,
    references: "References",
) -> None:
    with progress_bar(f"Planning {path.name}") as report:
        from engine.trim.sources import read_source

        source = read_source(path, references)
        report(0.2)

        from engine.haenet.model import choose_device
        from engine.pruning.rules import Rules
        from engine.trim.drawing import write_plan
        from engine.trim.finding import find_tree
        from engine.trim.plans import plan_photo
        from engine.trim.weights import load_segmenter

        found = find_tree(load_segmenter(model).to(choose_device(device)), source)
        report(0.8)
        write_plan(out, source.detail.rgb, source.size, plan := plan_photo(found, Rules.of(system), trunk_mm))
    for warning in plan.plan.warnings:
        err.print(f"{path}: {warning}")
    console.print(f"{path.name}: {_counted(len(found.parent) - 1, len(plan.cuts))}. Results are in {out}")


def _counted(branches: int, cuts: int | None) -> str:
    return f"{branches} branch{'es' * (branches != 1)}" + ("" if cuts is None else f", {cuts} cut{'s' * (cuts != 1)}")


def tell_of_photo(farm: "Farm", name: str, photo: "pd.Series", state: str) -> None:
    from scheduler.photos.planning import plan_stored

    planned = plan_stored(farm, photo)
    counted = _counted(len(planned.found.parent) - 1, len(planned.plan.cuts) if planned.plan else None)
    tree = f", tree {photo.tree}" if isinstance(photo.tree, str) else ""
    console.print(f"{name}: {counted}. {state} in {photo.block}{tree}. See it on the Photos page.")
    if planned.plan is None:
        err.print(f"{name}: {photo.block} needs a training system before cuts are planned. Give it on that page.")


def describe_picture(path: Path) -> dict[str, Any]:
    from engine.trim.cubes.read import header_of, open_cube
    from engine.trim.photos import photo_size, read_photo

    if not header_of(path):
        width, height = photo_size(path)
        read_photo(path, (64, 64))  # A sound header says nothing of a file that is cut short.
        return {"kind": "photo", "width": width, "height": height, "bands": 3}
    cube = open_cube(path)
    return {
        "kind": "cube",
        **dict(zip(("lines", "samples", "bands"), cube.shape, strict=True)),
        "wavelengths_nm": None if cube.wavelengths_nm is None else cube.wavelengths_nm.round(6).tolist(),
        "bad_bands": (~cube.good).nonzero()[0].tolist(),
        "data_file": cube.path.name,
        "interleave": cube.interleave,
        "dtype": cube.dtype.name,
    }

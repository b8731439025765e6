"""pomarium weights"""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from cli.console import out as console
from cli.records import see_recounts_through
from cli.scores import trained_blocks


def weights(
    block: Annotated[str, Option(help="The block that is to use them.")],
    file: Annotated[Path | None, Argument(help="From `pomarium train`.", exists=True, dir_okay=False)] = None,
    shipped: Annotated[bool, Option("--shipped", help="Go back to the weights that came with pomarium.")] = False,
) -> None:
    """Count a block's scans, stored and later, with your own weights. Names and corrections stay."""
    if shipped == (file is not None):
        raise BadParameter("Give either a file of weights or --shipped.")

    from scheduler.farm import own_farm
    from scheduler.importing import own_name
    from scheduler.orchard.blocks import named_block
    from scheduler.scans.intake import open_recounts
    from scheduler.scans.weights import offer_weights, use_shipped_weights
    from scheduler.worker import see_through

    farm = own_farm()
    trained = trained_blocks(farm)
    with farm.database.connect() as conn:
        block_id = named_block(conn, block)
    if file is None:
        use_shipped_weights(farm, block_id)
    else:
        with file.open("rb") as content:
            see_through(farm, offer_weights(farm, block_id, content, own_name(file.name)), lambda share: None)
    console.print(f"{block} now uses {'the shipped weights' if shipped else f'a copy of {file}'}.")
    see_recounts_through(farm, open_recounts(farm), trained)

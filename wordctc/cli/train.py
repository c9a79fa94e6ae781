"""`wordctc train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wordctc.errors import UsageError
from wordctc.settings import require


def train(
    recipe: Annotated[
        str | None, Argument(help="An installed recipe, such as fine-tune, or a YAML file.")
    ] = None,
    overrides: Annotated[list[str] | None, Argument(help="Such as train=calls.jsonl.")] = None,
    output: Annotated[
        Path | None, Option(help="The folder for the model and its checkpoint.")
    ] = None,
    list_recipes: Annotated[bool, Option("--list", help="List the installed recipes.")] = False,
    show: Annotated[bool, Option("--show", help="Print the recipe, to save and edit.")] = False,
) -> None:
    """Train a model from a recipe. Run again, it resumes. With no recipe, it lists them."""
    from wordctc.training.installed import installed, recipe_file

    if list_recipes or recipe is None:
        require(not (output or show), "name a recipe; `wordctc train --list` has those installed")
        for name, purpose in installed().items():
            print(f"{name:<13}{purpose}")
    elif show:
        require(not (output or overrides), "--show prints the recipe as it is; save it with >")
        print(recipe_file(recipe).read_text("utf-8-sig", "replace"), end="")
    elif output is None:
        raise UsageError("name a folder for the model with --output, or see the recipe with --show")
    else:
        from wordctc.training.tasks.registry import train

        train(recipe, output, overrides or ())

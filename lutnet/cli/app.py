"""The application. Each public function becomes a command, and its parameters become options."""

import json
import re
from collections import Counter
from importlib import import_module
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Exit, Option, Typer
from typer.core import TyperCommand, TyperGroup

import lutnet
from lutnet.cli.commands import GROUPS, PLACEHOLDERS, Command
from lutnet.cli.declarations import Declared, declarations
from lutnet.options import flag, given

_COMMANDS = {line: command for group in GROUPS.values() for line, command in group.items()}
_JSON = Annotated[bool, Option("--json", help="Print the result as JSON.")]
_SHOW = Annotated[int | None, Option(metavar="N", min=0, help="LUTs to list. JSON has them all.")]
_SET = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Any recipe key, as in training.steps=5000."),
]


class _GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, lines in GROUPS.items():
            rows = []
            for line in lines:
                command: Any = self
                for word in line.split():
                    command = command.commands[word]
                rows.append((line.ljust(max(map(len, _COMMANDS))), command.short_help))
            with formatter.section(title):
                formatter.write_dl(rows)


class _NoRepeats(TyperCommand):
    """Click would keep the last value of a repeated option, and drop the others in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for option, count in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if count > 1 and not option.multiple:
                ctx.fail(f"{option.opts[0]} is given {count} times, and can be given only once.")
        return super().parse_args(ctx, args)


app = Typer(
    cls=_GroupedCommands,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
precision = Typer(no_args_is_help=True, help="Measure, or prove, how many bits are enough.")
app.add_typer(precision, name="precision")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"lutnet {lutnet.__version__}")
        raise Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """From a data set and a LUT budget to verified, counted Verilog.

    Start with `lutnet run`, or `lutnet run DATA --luts N`. Every command takes --help and --json.
    """


def _add_command(name: str, text: str, parameters: list[Declared]) -> None:
    line = name.replace("_", " ")
    command = _COMMANDS[line]
    usage = command.arguments.split()
    spelt = {each.name: flag(each.name) for each in parameters}
    spelt |= {each.name: word.strip("[].") for each, word in zip(parameters, usage, strict=False)}

    def respelt(text: str, types: tuple[str, ...] = ()) -> str:
        """The names of parameters become options, but not the values that these `types` allow."""
        values = re.findall(r"['\"](\w+)['\"]", " ".join(types))
        options = {word: option for word, option in spelt.items() if word not in values}
        return re.sub(r"`(\w+)`", lambda match: options.get(match[1], match[0]), text)

    taken: dict[str, Any] = {}
    required = []
    for each, word in zip(parameters, usage, strict=False):
        values: Any = list[str] if word.endswith("...") else str
        taken[each.name] = Annotated[
            values | None, Argument(metavar=word, help=respelt(each.description))
        ]
        required += [each.name] * (not word.startswith("["))
    for each in parameters[len(usage) :]:
        if each.takes("Record"):
            taken["assignments"] = _SET
        elif not each.types[0].startswith("Callable"):
            taken[each.name] = _option(each, respelt(each.description, each.types))
    taken |= {"show": _SHOW} if name == "upsets" else {}

    def run(as_json: bool, **typed: Any) -> None:
        _run(name, command, parameters, given(typed), as_json)

    defaults = dict.fromkeys(required, Parameter.empty) | {"as_json": False}
    run.__annotations__ = taken | {"as_json": _JSON}
    run.__signature__ = Signature(  # type: ignore[attr-defined]
        [
            Parameter(key, Parameter.KEYWORD_ONLY, default=defaults.get(key), annotation=kind)
            for key, kind in run.__annotations__.items()
        ]
    )
    text = respelt(text)
    group = precision if " " in line else app
    summary = text.partition("\n")[0]
    group.command(line.split()[-1], cls=_NoRepeats, help=text, short_help=summary)(run)


def _option(declared: Declared, description: str) -> Any:
    """The annotation from which typer makes the option. Its default is left to the function."""
    names = ["--out", "-o"] if declared.name == "out" else [flag(declared.name)]
    if declared.kind is bool:
        return Annotated[bool | None, Option(help=description)]
    placeholder = {int: "N", float: "X"}.get(declared.kind, "NAME")
    for word, keys in PLACEHOLDERS.items():
        placeholder = word if declared.name in keys else placeholder
    kind: Any = declared.kind
    if declared.takes("Sequence") or declared.takes("ByPort"):
        kind, description = list[str], f"{description} Repeatable."
        placeholder = "[PORT=]" * declared.takes("ByPort") + placeholder
    return Annotated[kind | None, Option(*names, metavar=placeholder, help=description)]


def _value(declared: Declared, typed: Any) -> Any:
    """What the function takes for a repeatable option. Numbers may also be listed with commas."""
    try:
        if declared.takes("ByPort"):
            choices = [text.rpartition("=") for text in typed]
            by_port = {port: declared.kind(choice) for port, _, choice in choices}
            if len(by_port) < len(choices):
                raise ValueError("it is given twice for the same port")
            return by_port
        if declared.takes("Sequence") and declared.kind is not str:
            return [declared.kind(number) for text in typed for number in text.split(",")]
    except ValueError as error:
        raise BadParameter(f"{error}.", param_hint=flag(declared.name)) from None
    return typed


def _run(
    name: str, command: Command, parameters: list[Declared], typed: dict[str, Any], as_json: bool
) -> None:
    """Call the function, and print its result, even that of a check that failed."""
    options = {
        each.name: _value(each, typed[each.name]) for each in parameters if each.name in typed
    }
    if "assignments" in typed:
        from lutnet.flow.recipe import parse_assignments

        for key, value in parse_assignments(typed["assignments"]).items():
            if key in options:
                raise lutnet.LutnetError(f"{key} is given twice: as {flag(key)}, and by --set.")
            options[key] = value
    if "show" in typed and as_json:
        raise lutnet.LutnetError("--show would have no effect: --json lists every LUT.")
    if name == "program" and options.get("folder", "").startswith("-"):
        # After a bare `--`, the loader's first argument stands where the folder would.
        options["arguments"] = [options.pop("folder"), *options.get("arguments", ())]
    arguments = options.pop(parameters[0].name, ()) if parameters[0].is_variadic else ()
    try:
        result = getattr(lutnet, name)(*arguments, **options)
    except lutnet.CheckError as error:
        if as_json:
            print(error.result.model_dump_json(indent=1))
        raise
    if as_json and name == "predict":
        print(json.dumps({"predictions": result.tolist()}))
    elif as_json:
        print(result.model_dump_json(indent=1))
    else:
        module, function = command.summary.split(".")
        summary = getattr(import_module(f"lutnet.cli.summaries.{module}"), function)
        values = {each.name: each.default for each in parameters} | options
        folder = values.get("out", values.get("folder"))
        print(summary(result, folder and Path(folder), **given({"show": typed.get("show")})))


for _declaration in declarations():
    _add_command(*_declaration)

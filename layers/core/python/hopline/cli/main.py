"""Assembles the `hopline` command. Each command imports its work when it runs, so that `--help` is quick."""

import json
import sys
from typing import Annotated, Any

import typer

from hopline.cli.commands import links, login, reports, takedowns, transfer
from hopline.cli.commands.audit import audit
from hopline.cli.commands.backup import backup
from hopline.cli.commands.blocks import blocks
from hopline.cli.commands.catalogue import rebuild_catalogue
from hopline.cli.commands.clicks import replay_clicks
from hopline.cli.commands.denied_hosts import denied_hosts
from hopline.cli.commands.doctor import doctor
from hopline.cli.commands.edit import edit
from hopline.cli.commands.init import init
from hopline.cli.commands.jobs import jobs
from hopline.cli.commands.keys import keys
from hopline.cli.commands.qr import qr
from hopline.cli.commands.repair import repair_archive
from hopline.cli.commands.restore import restore
from hopline.cli.commands.serve import rotate_admin_key, serve
from hopline.cli.commands.slots import move_slots
from hopline.cli.commands.webhooks import webhooks
from hopline.cli.commands.workspaces import workspaces
from hopline.cli.errors import CommandError, ExitCode
from hopline.cli.output import harmless
from hopline.errors import ApiError, Problem, ToolError
from hopline.server.folder import StartError
from hopline.settings import SettingError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)

PANELS: dict[str, dict[str, Any]] = {
    "Links": {
        "shorten": links.shorten,
        "list": links.list_links,
        "tags": links.tags,
        "show": links.show,
        "edit": edit,
        "disable": takedowns.disable,
        "enable": takedowns.enable,
        "delete": takedowns.delete,
        "restore": restore,
        "erase": takedowns.erase,
        "qr": qr,
        "import": transfer.import_links,
        "export": transfer.export_links,
    },
    "Reports": {
        "stats": reports.stats,
        "clicks": reports.clicks,
        "audit": audit,
    },
    "Access": {
        "login": login.login,
        "logout": login.logout,
        "offboard": takedowns.offboard,
        "readmit": takedowns.readmit,
    },
    "Running the service": {
        "serve": serve,
        "rotate-admin-key": rotate_admin_key,
        "init": init,
        "doctor": doctor,
        "backup": backup,
        "repair-archive": repair_archive,
        "replay-clicks": replay_clicks,
        "rebuild-catalogue": rebuild_catalogue,
        "move-slots": move_slots,
    },
}


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("hopline"))
        raise typer.Exit


@app.callback()
def hopline(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """A URL shortener for your own AWS account, or for one machine."""


for panel, commands in PANELS.items():
    for name, command in commands.items():
        app.command(name, rich_help_panel=panel)(command)
app.add_typer(jobs, name="jobs", rich_help_panel="Links")
app.add_typer(webhooks, name="webhooks", rich_help_panel="Links")
app.add_typer(workspaces, name="workspaces", rich_help_panel="Access")
app.add_typer(keys, name="keys", rich_help_panel="Access")
app.add_typer(denied_hosts, name="denied-hosts", rich_help_panel="Access")
app.add_typer(blocks, name="blocks", rich_help_panel="Running the service")


def main() -> None:
    """Run the command, and turn an expected error into a message and an exit code."""
    try:
        app()
    except (ApiError, Problem) as error:
        _fail(error.detail, ExitCode.of(error.status), error.code, error.field)
    except SettingError as error:
        _fail(str(error), ExitCode.USAGE)
    except CommandError as error:
        _fail(str(error), error.exit_code)
    except (StartError, ToolError) as error:
        _fail(str(error), ExitCode.REFUSED)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), ExitCode.REFUSED)
    except UnicodeError:
        _fail("Some text is not valid in this terminal's encoding. Set PYTHONUTF8=1, or use --json.", ExitCode.REFUSED)


def _fail(detail: str, exit_code: ExitCode, code: str = "failed", field: str | None = None) -> None:
    if "--json" in sys.argv:
        typer.echo(json.dumps({"error": {"code": code, "detail": detail, "field": field}}))
    typer.echo("error: " + "\n".join(map(harmless, detail.splitlines())), err=True)
    raise SystemExit(exit_code)

"""pomarium user, and the record of who ran which command."""

import sys
from typing import Annotated

from typer import Argument, Context, Option, Typer, prompt

from cli.console import out as console
from scheduler.access.acting import Role

# A server's changes are its users'. A backup and its restored copy must hold the same record. The rest store nothing.
UNRECORDED = {"serve", "demo", "backup", "restore", "inspect", "segment", "prune", "prepare", "simulate"}

app = Typer(help="Accounts, needed only to serve beyond this machine.", no_args_is_help=True, rich_markup_mode=None)
Name = Annotated[str, Argument(help="What the person signs in as.")]


def record_command(context: Context) -> None:
    if context.invoked_subcommand not in UNRECORDED and "--help" not in sys.argv:
        from scheduler.access.changes import commanding

        context.with_resource(commanding(sys.argv[1:]))


@app.command()
def add(name: Name, role: Annotated[Role, Option(help="A viewer can look and download.")] = Role.EDITOR) -> None:
    """Add an account. The password is asked for, or read from standard input."""
    from scheduler.access import accounts
    from scheduler.farm import own_farm

    accounts.add(own_farm(), name, _password(), role)
    console.print(f"Added the {role} {name}.")


@app.command("list")
def list_accounts() -> None:
    """Show each account and its role."""
    from scheduler.access import accounts
    from scheduler.farm import own_farm

    lines = [f"{role}  {name}" for name, role in accounts.listed(own_farm()).items()]
    console.print("\n".join(lines) or "There are no accounts. `pomarium user add NAME` makes one.")


@app.command()
def password(name: Name) -> None:
    """Change an account's password, and sign it out everywhere."""
    from scheduler.access import accounts
    from scheduler.farm import own_farm

    accounts.change_password(own_farm(), name, _password())
    console.print(f"{name} has a new password, and is signed out everywhere.")


@app.command()
def role(name: Name, role: Role) -> None:
    """Make an account a viewer or an editor. It holds at once, on open pages too."""
    from scheduler.access import accounts
    from scheduler.farm import own_farm

    accounts.change_role(own_farm(), name, role)
    console.print(f"{name} now has the role of {role}.")


@app.command()
def remove(name: Name) -> None:
    """Remove an account, and sign it out everywhere. The record of its changes stays."""
    from scheduler.access import accounts
    from scheduler.farm import own_farm

    accounts.remove(own_farm(), name)
    console.print(f"Removed {name}.")


def _password() -> str:
    """Never an argument, which the shell's history and the list of processes would show."""
    if sys.stdin.isatty():
        return str(prompt("Password", hide_input=True, confirmation_prompt=True))
    return sys.stdin.readline().rstrip("\r\n")

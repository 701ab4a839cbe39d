"""Runs a change to many links as a job: the dry run, the confirmation, the progress bar and the outcome."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import typer

from hopline.cli import display
from hopline.cli.errors import CommandError, ExitCode
from hopline.cli.filters import Many
from hopline.cli.output import counted, harmless, note, print_json, progress, summarise
from hopline.client import ApiError, Client, Job, Link

PREVIEW = 20
"""How many links a dry run shows."""

_DONE = {
    "edit": "edited",
    "disable": "disabled",
    "enable": "enabled",
    "delete": "deleted",
    "restore": "restored",
    "erase": "erased",
}


@dataclass(frozen=True)
class Order:
    """An order says what a job does, and to which links."""

    client: Client
    action: str
    select: Mapping[str, Any]
    change: Mapping[str, Any] = field(default_factory=dict)

    def run(self, *, dry_run: bool = False) -> Job:
        """Start the job, and follow it to its end."""
        job = self.client.start_job(self.action, self.select, self.change, dry_run=dry_run)
        return follow(self.client, job)

    def links(self) -> Iterator[Link]:
        """Yield the selected links, as the list finds them."""
        filters = dict(self.select)
        if "ids" in filters:
            return map(self.client.get, filters["ids"])
        states = [filters.pop("state", None)]
        if filters.pop("include_deleted", False) and states == [None]:
            states += ["deleted", "tombstone"]
        return chain.from_iterable(self.client.links(state=state, **filters) for state in states)


def selection(client: Client, link: str | None, filters: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the selection of one link in whatever state, or else the filters."""
    if link:
        return {"ids": [client.get(link).id], "include_deleted": True}
    return filters


def carry_out(order: Order, options: Many, *, as_json: bool, wait: bool = False) -> None:
    """Count the links and ask, then run the job and print its outcome. A dry run ends after the count."""
    if options.dry_run or not options.yes:
        trial = order.run(dry_run=True)
        if options.dry_run and not as_json:
            _preview(order, trial.matched)
        if options.dry_run or trial.state != "done" or not trial.matched:
            _finish_order(order, trial, as_json=as_json)
            return
        if trial.failed:
            note(f"{counted(trial.failed, 'link')} cannot be changed. --dry-run says why.")
        confirm(order.action, counted(trial.matched, "link"))
    job = order.run()
    if wait and job.effective_at:
        display.wait_until(job.effective_at)
    _finish_order(order, job, as_json=as_json)


def _finish_order(order: Order, job: Job, *, as_json: bool) -> None:
    """Print the outcome, and say which workspaces a member's filters did not reach."""
    if not order.select.keys() & {"owner", "ids"}:
        me = order.client.me()
        if me.role != "admin" and me.workspaces:
            names = ", ".join(workspace.name for workspace in me.workspaces)
            note(f"Only your own links were looked at. For those of {names}, give the workspace as the owner.")
    finish(job, as_json=as_json)


def _preview(order: Order, matched: int) -> None:
    links = list(islice(order.links(), PREVIEW))
    if links:
        display.links(links)
    if matched > len(links):
        note(f"These are {len(links):,} of {matched:,}. `hopline list` takes the same filters.")


def confirm(action: str, links: str) -> None:
    """Ask whether to change these links, and end the command unless the answer is yes."""
    question = f"{action.capitalize()} {harmless(links)}?"
    if action == "erase":
        question += " This cannot be undone."
    if not agrees(question):
        raise CommandError("Nothing was changed. Answer y, or give --yes.")


def is_watched() -> bool:
    """Say whether a person is there to see a question, and to answer it."""
    return sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty()


def agrees(question: str) -> bool:
    """Ask a question, and say whether the answer is yes."""
    typer.echo(f"{question} [y/N] ", nl=False, err=True)
    answer = sys.stdin.readline()
    if not (answer and sys.stdin.isatty()):
        typer.echo(err=True)  # no typed line has ended the question's
    return answer.strip().lower() in ("y", "yes")


def follow(client: Client, job: Job) -> Job:
    """Show a job's progress until it ends. If the command must stop first, say how to get back to the job."""
    try:
        with progress() as bar:
            task = bar.add_task("Counting" if job.dry_run else "Changing", total=None)

            def show(latest: Job) -> None:
                bar.update(task, total=latest.matched or None, completed=latest.done + latest.failed)

            return client.wait_for_job(job, on_progress=show)
    except KeyboardInterrupt:
        if job.dry_run:
            client.cancel_job(job)
            note("Interrupted. Nothing was changed.")
        else:
            note(f"Interrupted, but the job goes on. {_how_to_return(job)}")
        raise typer.Exit(ExitCode.INTERRUPTED) from None
    except ApiError:
        if not job.dry_run:
            note(f"The job has started, but its progress cannot be read. {_how_to_return(job)}")
        raise


def _how_to_return(job: Job) -> str:
    return f"`hopline jobs follow {job.id}` follows it, and `hopline jobs cancel {job.id}` stops it."


def failures(job: Job) -> dict[str, str]:
    """Return why each link could not be changed, by its short URL or else its id."""
    return {problem.short_url or problem.id: problem.detail for problem in job.problems}


def finish(job: Job, *, as_json: bool) -> None:
    """Print an ended job's outcome, and exit with 1 unless it did all that it was asked to."""
    if as_json:
        print_json(job)
    elif job.effective_at and job.done and not job.dry_run:
        note(display.when_it_holds(job.effective_at))
    if job.state == "done" and not job.matched:
        note("No links match.")
    else:
        conclude(job, job.done, _DONE.get(job.action, "changed"))


def conclude(job: Job, count: int, done: str) -> None:
    """Print the links that failed and the count of the others, and exit with 1 if the job fell short."""
    for name, cause in failures(job).items():
        note(f"{name}: {cause}")
    summarise(count, "link", done, dry_run=job.dry_run)
    if job.failed:
        note(f"{job.failed:,} {'would fail' if job.dry_run else 'failed'}.")
    if job.state == "cancelled":
        note(f"The job was cancelled. {job.detail or ''}".strip())
    if job.failed or job.state == "cancelled":
        raise typer.Exit(ExitCode.REFUSED)

"""Runs the two jobs whose output holds every link that they change: a takedown, and the handing over of links.

A job answers with counts, so its links are listed before it starts, and read again when it has ended.
"""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from hopline.cli import display, jobs
from hopline.cli.filters import Many
from hopline.cli.jobs import Order
from hopline.cli.output import counted, note, print_json, progress, summarise
from hopline.client import Client, Job, Link

_LINKS_IN_A_PAGE = 100


def take_down(order: Order, options: Many, *, wait: bool, as_json: bool) -> None:
    """Disable every link to a host or of an owner. It asks only a person, so that it never stops a script."""
    already_down = {"admin", order.client.me().role}
    links = [link for link in _search(order) if link.disabled_by not in already_down]
    if options.dry_run:
        report(None, links, "disabled", as_json=as_json)
        return
    if links and jobs.is_watched() and not (options.yes or as_json):
        jobs.confirm("disable", counted(len(links), "link"))
    job = order.run()
    links = [link for link in _read_again(order.client, links, order.links()) if link.disabled_by]
    if wait and job.effective_at:
        display.wait_until(job.effective_at)
    if links and job.effective_at and not as_json:
        note(display.when_it_holds(job.effective_at))
    report(job, links, "disabled", as_json=as_json)


def hand_over(client: Client, owner: str, to: str, key_ids: Sequence[str], *, dry_run: bool, as_json: bool) -> None:
    """Give all of an owner's links to another, and report them with the keys that were revoked."""
    order = Order(client, "edit", {"owner": owner, "include_deleted": True}, {"owner": to})
    links = _search(order)
    if not (key_ids or links):
        note(f"{owner!r} has no keys and no links. Check the spelling: an owner's name matches in its exact case.")
    summarise(len(key_ids), "key", "revoked", dry_run=dry_run)
    job = None
    if not dry_run:
        job = order.run()
        links = [link for link in _read_again(client, links, client.links(owner=to)) if link.owner == to]
    report(job, links, f"handed to {to}", as_json=as_json, revoked_keys=key_ids)


def _search(order: Order) -> list[Link]:
    with progress() as bar:
        links = {link.id: link for link in bar.track(order.links(), description="Searching")}
    return list(links.values())


def _read_again(client: Client, links: Sequence[Link], listed: Iterable[Link]) -> list[Link]:
    """Return the links as they stand: from a list while that takes fewer requests, and then one by one."""
    missing = {link.id for link in links}
    with progress() as bar:
        task = bar.add_task("Reading", total=len(missing))
        found = {}
        for link in islice(listed, len(missing) * _LINKS_IN_A_PAGE):
            if link.id in missing:
                missing.remove(link.id)
                found[link.id] = link
                bar.advance(task)
            if not missing:
                break
        for link in links:
            if link.id in missing:
                found[link.id] = client.get(link)
                bar.advance(task)
    return [found[link.id] for link in links]


def report(job: Job | None, links: Sequence[Link], done: str, *, as_json: bool, **more: Any) -> None:
    """Print the links and the outcome. A dry run has no job, and `more` is added to the JSON."""
    if as_json:
        failed = jobs.failures(job) if job else {}
        print_json({"dry_run": job is None, "links": links, "failed": failed, **more})
    elif links:
        display.links(links)
    if job:
        jobs.conclude(job, len(links), done)
    else:
        summarise(len(links), "link", done, dry_run=True)

"""`tensorbn design`: the best nodes to observe."""

import os
import time
from typing import Any

import click

import tensorbn as tb

from ..errors import listing
from ..measures import MEASURES
from ..search.progress import METHODS, Round
from . import options
from .cluster import cluster_executor
from .options import AnyNetwork, refuse
from .progress import Progress
from .report import proved_share, report, standing
from .terminal import note, show, show_json

TIME_LIMIT = 60.0
"""The default, unless the search is exhaustive or has a cluster."""


@click.command()
@options.network_argument
@click.option("--size", type=int, help="How many candidates to observe.")
@click.option(
    "--candidates", multiple=True, metavar="A,B", help="Names or globs.  [default: the leaves]"
)
@click.option(
    "--targets", multiple=True, metavar="A,B", help="What to learn about.  [default: candidates]"
)
@click.option("--measure", type=click.Choice(MEASURES), help="[default: variance]")
@click.option("--payoffs", metavar="FILE", help="Measure in money: node, action, state, payoff.")
@click.option("--weights", metavar="FILE", help="A table of node and weight.")
@click.option("--costs", metavar="FILE", help="A table of node and cost.")
@click.option("--budget", type=float, help="The most that the design may cost.")
@click.option(
    "--noise",
    metavar="VARIANCE",
    help="For a covariance file: the variance of a reading's error, or a table of node and noise.",
)
@options.encoding_option
@options.given_option
@options.evidence_option
@click.option("--method", type=click.Choice(METHODS), default="optimal", help="[default: optimal]")
@click.option("--tolerance", type=float, help="0.01 stops at a proved 99% of the best gain.")
@click.option(
    "--time-limit",
    type=float,
    metavar="SECONDS",
    help="Then give the best so far; inf for none.  [default: 60]",
)
@click.option("--top", type=int, metavar="K", help="Find the K best designs.")
@options.backend_option
@click.option("--scheduler", metavar="ADDRESS", help="Search on this Dask cluster.")
@options.plot_option
@options.json_option
def design(
    network: str,
    candidates: tuple[str, ...],
    targets: tuple[str, ...],
    measure: str | None,
    payoffs: str | None,
    weights: str | None,
    costs: str | None,
    noise: str | None,
    encoding: str | None,
    given: tuple[str, ...],
    evidence: str | None,
    backend: str,
    scheduler: str | None,
    plot: str | None,
    as_json: bool,
    **search: Any,
) -> None:
    """Choose what to observe, with a proof that nothing is better.

    Ctrl-C stops the search and prints the best design so far.

    Example: tensorbn design basin --size 6
    """
    if search["size"] is None and search["budget"] is None:
        raise click.UsageError("say how much to observe, with --size, or --costs and --budget")
    if costs is None:
        refuse("needs --costs", budget=search["budget"])
    if payoffs is not None:
        refuse("cannot go with --payoffs, which is a measure itself", measure=measure)
    start = time.monotonic()
    net = options.open_network(network, encoding)
    chosen = options.select(net, candidates, "--candidates") or _leaves(net)
    tables = _read_tables(net, encoding, payoffs, weights=weights, costs=costs)
    if noise is not None:
        tables["noise"] = _noise(net, noise, chosen, encoding)
    with Progress("Searching") as progress, cluster_executor(scheduler) as executor:
        problem = tb.DesignProblem(
            net,
            chosen,
            options.select(net, targets, "--targets"),
            given=options.findings(net, given, evidence),
            backend=backend,
            **{"measure": measure or "variance", **tables},
        )

        def on_round(latest: Round) -> None:
            progress.update(proved_share(problem.prior, latest), standing(latest))

        used = {name: value for name, value in search.items() if value is not None}
        if scheduler is None and used["method"] != "exhaustive":
            used.setdefault("time_limit", TIME_LIMIT)
        if used.get("time_limit", 0) > 0:
            used["time_limit"] = max(0, used["time_limit"] - (time.monotonic() - start))
        result = problem.solve(**used, executor=executor, progress=on_round)
    if (search["top"] or 1) > 1 and not (result.runners_up or result.optimal):
        note("note: no runner-up was valued")
    if as_json:
        fields = {name: value for name, value in vars(result).items() if name != "problem"}
        show_json(fields | {"history": [step._asdict() for step in result.history]})
    else:
        what = "payoffs" if payoffs else measure or "variance"
        show(*report(result, len(chosen), what, search["budget"]))
    options.draw(result, plot)


def _leaves(net: AnyNetwork) -> list[str]:
    """The nodes without children: in a Markov network or a field, all."""
    parents = {parent for node in net.nodes for parent in getattr(node, "parents", ())}
    return [name for name in net.names if name not in parents]


def _noise(
    net: AnyNetwork, noise: str, candidates: list[str], encoding: str | None
) -> float | dict[str, float]:
    """A number, or from a file that of each candidate."""
    if not isinstance(net, tb.GaussianField):
        refuse(
            "is for a covariance file; in a network, make a noisy test a child node", noise=noise
        )
    if os.path.exists(noise):
        noises = _read_tables(net, encoding, None, noises=noise)["noises"]
        if missing := [name for name in candidates if name not in noises]:
            raise tb.FormatError(
                f"{noise}: every candidate needs a noise, 0 for an exact reading; missing: "
                f"{listing(missing)}"
            )
        return {name: noises[name] for name in candidates}
    try:
        return float(noise)
    except ValueError:
        raise click.UsageError(
            f"--noise takes a number or a file, and {noise!r} is neither"
        ) from None


def _read_tables(
    net: AnyNetwork, encoding: str | None, payoffs: str | None, **amounts: str | None
) -> dict[str, Any]:
    """The keywords of `DesignProblem` that come from files."""
    paths = {keyword: path for keyword, path in amounts.items() if path is not None}
    if payoffs is None and not paths:
        return {}
    from .tables.amounts import read_amounts, read_payoffs

    tables: dict[str, Any] = {
        keyword: read_amounts(path, net, keyword.removesuffix("s"), encoding)
        for keyword, path in paths.items()
    }
    if payoffs is not None:
        tables["measure"] = tb.Payoffs(read_payoffs(payoffs, net, encoding))
    return tables

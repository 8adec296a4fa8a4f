"""pyAgrum, driven at its best: every setting is tried, and the fastest is what counts."""

import itertools
import math
import time

import numpy as np
import pyagrum as gum

from .common import CORES, seconds

PROBE_SECONDS = 0.3
TIMED_SECONDS = 2.0


def converted(net):
    """The same network, table for table."""
    theirs = gum.BayesNet()
    for node in net.nodes:
        theirs.add(gum.LabelizedVariable(node.name, "", list(node.states)))
    for node in net.nodes:
        for parent in reversed(node.parents):
            theirs.addArc(parent, node.name)
        theirs.cpt(node.name).fillWith(node.table.ravel().tolist())
    return theirs


def settings(theirs):
    """A maker of inference objects for each setting, and the threads that it uses."""
    kinds = [(gum.ShaferShenoyInference, False), *((gum.LazyPropagation, a) for a in (False, True))]
    for (kind, all_tables), threads in itertools.product(kinds, sorted({1, CORES})):

        def make(kind=kind, all_tables=all_tables, threads=threads):
            inference = kind(theirs)
            inference.setNumberOfThreads(threads)
            if all_tables:
                inference.setRelevantTensorsFinderType(0)
            return inference

        yield make, threads


def each_seconds(answer, cases, limit):
    """The mean time of `answer` over the first cases, for as many as `limit` allows."""
    start = time.perf_counter()
    for count, case in enumerate(cases, 1):
        answer(case)
        if (spent := time.perf_counter() - start) > limit or count == len(cases):
            return spent / count


def marginals(inference, names, case):
    inference.setEvidence(case)
    inference.makeInference()
    found = {name: inference.posterior(name) for name in names if name not in case}
    return found, inference.evidenceProbability()


def inference(net, cases, every_case):
    """Seconds a case at the best setting, its threads, and its answer to the first case."""
    timings = []
    for make, threads in settings(converted(net)):

        def answer(case, inference=make()):  # noqa: B008
            return marginals(inference, net.names, case)

        answer(cases[0])
        probe = each_seconds(answer, cases[:2] if every_case else cases[:50], math.inf)
        timings.append((probe, threads, answer))
    _, threads, answer = min(timings, key=lambda timing: timing[0])
    limit = math.inf if every_case else TIMED_SECONDS
    best = min(each_seconds(answer, cases, limit) for _ in range(2))
    found, probability = answer(cases[0])
    return best, threads, ({name: each.toarray() for name, each in found.items()}, probability)


def design_value(inference, design, targets, given, measure):
    """One inference with a joint target for each target, then the measure in NumPy."""
    inference.eraseAllTargets()
    inference.setEvidence(given)
    others = [target for target in targets if target not in design]
    for target in others:
        inference.addJointTarget({*design, target})
    inference.makeInference()
    value = 0.0
    for target in others:
        joint = inference.jointPosterior({*design, target})
        q = np.moveaxis(joint.toarray(), -1 - joint.names.index(target), 0)
        p = q / np.maximum(q.sum(axis=0), 1e-300)
        if measure == "variance":
            value += (q * (1 - p)).sum() / 2
        elif measure == "entropy":
            value -= (q * np.log2(np.maximum(p, 1e-300))).sum()
        else:
            value += 1 - q.max(axis=0).sum()
    return value


def design_seconds(theirs, designs, targets, given, measure):
    """Seconds a design by the fastest way: each setting, all targets at once or one at a time."""
    ways = []
    for (make, _), parts in itertools.product(
        settings(theirs), ([targets], [[t] for t in targets])
    ):

        def value(design, make=make, parts=parts):
            # A reused object would keep the joint targets of earlier designs in its tree.
            return sum(design_value(make(), design, part, given, measure) for part in parts)

        ways.append((seconds(lambda value=value: value(designs[0]), 2, PROBE_SECONDS), value))
    _, value = min(ways, key=lambda way: way[0])
    return value, each_seconds(value, designs, TIMED_SECONDS / 2)

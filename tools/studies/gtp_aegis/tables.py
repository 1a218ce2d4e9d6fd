"""Our figures in percent, each table with the paper's beside it."""

from collections.abc import Sequence

import pandas as pd

from studies.gtp_aegis import methods, paper
from studies.gtp_aegis.experiments import Experiments
from studies.gtp_aegis.significance import paired_tests

SURROGATE, REAL = "SHE-CB, surrogate", "SHE-CB, Suricata"
COMPARED = ["Suricata", "CatBoost", SURROGATE, REAL]
_OVERALL = ["accuracy", "macro_f1", "weighted_f1", "false_positive_rate"]


def percent(
    results: pd.DataFrame, figure: str | Sequence[str], index: str, columns: str, how: str = "mean"
) -> pd.DataFrame:
    chosen = results[results["figure"].isin([figure] if isinstance(figure, str) else figure)]
    values = chosen.groupby([index, columns], sort=False)["value"].agg(how)
    return 100 * values.unstack().reindex(
        index=chosen[index].unique(), columns=chosen[columns].unique()
    )


def at_largest(run: Experiments) -> pd.DataFrame:
    return run.sweep[run.sweep["share"].eq(run.largest)]


def _beside(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    shared = theirs[[name for name in theirs if name in ours]].reindex(ours.index)
    return ours.join(shared.dropna(axis=1, how="all").add_prefix("paper: "))


def data(run: Experiments) -> pd.DataFrame:
    classes = run.sample.rows.assign(unseen=run.sample.unseen).groupby(["unseen", "label"])
    ours = classes["capture"].agg(packets="size", captures="nunique").reset_index("unseen")
    theirs = pd.Series(paper.CLASS_SIZES, dtype="Int64").to_frame("packets")
    return _beside(ours[["packets", "captures", "unseen"]], theirs)


def baselines(run: Experiments) -> pd.DataFrame:
    theirs = pd.DataFrame(paper.BASELINES, paper.SHARES).T
    ours = percent(run.baselines, "accuracy", "method", "share")
    return _beside(ours.add_suffix("%"), theirs.add_suffix("%"))


def sweep(run: Experiments) -> pd.DataFrame:
    names = ["CatBoost", SURROGATE, REAL]
    mean, spread = (
        percent(run.sweep, "accuracy", "share", "method", how)[names] for how in ("mean", "std")
    )
    theirs = pd.DataFrame(paper.SWEEP, names[:2]).T
    return _beside(mean.join(spread.add_suffix(" ±")).sort_index(axis=1), theirs)


def gains(run: Experiments, method: str) -> pd.DataFrame:
    own, base = (
        percent(run.sweep[run.sweep["method"] == name], "accuracy", "share", "seed")
        for name in (method, "CatBoost")
    )
    theirs = pd.DataFrame(
        {
            "gain": {share: whole - alone for share, (alone, whole) in paper.SWEEP.items()},
            "t-test, Holm": paper.HOLM,
        }
    )
    tests = paired_tests(own - base)
    return _beside(tests, theirs) if method == SURROGATE else tests


def suricata(run: Experiments) -> pd.DataFrame:
    ours = percent(at_largest(run), list(paper.SURICATA), "figure", "method")[["Suricata"]]
    return _beside(ours, pd.DataFrame({"Suricata": paper.SURICATA}))


def by_class(run: Experiments, figure: str) -> pd.DataFrame:
    ours = percent(at_largest(run), figure, "truth", "method")[COMPARED].rename_axis("class")
    theirs = pd.DataFrame({"recall": paper.RECALL, "f1": paper.F1}[figure], list(paper.CLASS_SIZES))
    return _beside(ours, theirs) if run.largest == 20 else ours


def ablations(run: Experiments) -> pd.DataFrame:
    names = [*paper.ABLATIONS, "CatBoost + NCRE on raw identifiers", REAL]
    ours = percent(run.sweep, "accuracy", "method", "share").loc[names].dropna(axis=1)
    table = _beside(ours.add_suffix("%"), pd.DataFrame(paper.ABLATIONS).T.add_suffix("%"))
    return table.join(percent(at_largest(run), "decided_by_ncre", "method", "figure"))


def gates(run: Experiments) -> pd.DataFrame:
    ours = percent(at_largest(run), [*_OVERALL, "ece", "brier"], "method", "figure")
    return ours.loc[["CatBoost", REAL, *methods.GATES]].rename({REAL: "idcg"})


def splits(run: Experiments) -> pd.DataFrame:
    both = [run.by_packet.assign(split="by packet"), at_largest(run).assign(split="by capture")]
    ours = percent(pd.concat(both), "accuracy", "method", "split").loc[COMPARED[1:]]
    ours.loc["the paper's companion set"] = pd.Series(paper.SPLITS)
    return ours.assign(inflation=ours["by packet"] - ours["by capture"])


def grid(run: Experiments) -> pd.DataFrame:
    ours = percent(run.grid, ["accuracy", "macro_f1"], "method", "figure")
    names = ["depth", "learning rate", "iterations"]
    return ours.set_axis(
        pd.MultiIndex.from_tuples([(*n.split(),) for n in ours.index], names=names)
    )


def left_out(run: Experiments) -> pd.DataFrame:
    results = run.left_out
    return _flagged(
        results[(results["truth"] == results["without"]) | (results["truth"] == "benign")]
    )


def unseen(run: Experiments) -> pd.DataFrame:
    return _flagged(run.unseen[~run.unseen["truth"].isin(run.sample.attacks)])


def _flagged(results: pd.DataFrame) -> pd.DataFrame:
    ours = percent(results, "flagged", "truth", "method").rename_axis("class")
    table = _beside(ours, pd.DataFrame({"CatBoost": paper.FLAGGED}))
    table.loc["mean of the attacks"] = table.drop("benign", errors="ignore").mean()
    return table


def importance(run: Experiments) -> pd.DataFrame:
    ours = percent(run.importance, "importance", "label", "figure").rename_axis("feature")
    return ours.sort_values("importance", ascending=False)


def latency(run: Experiments) -> pd.DataFrame:
    ours = run.latency.set_index("method")["value"].to_frame("microseconds")
    return _beside(ours, pd.DataFrame({"microseconds": paper.MICROSECONDS}))

"""The tables of `gnnexplainer benchmark`, each a function from the settings to its cells."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass

from gnnexplainer.benchmarks import motifs, quality
from gnnexplainer.benchmarks.answers import PYG
from gnnexplainer.benchmarks.results import Cell, row_of
from gnnexplainer.benchmarks.scale import scale
from gnnexplainer.benchmarks.settings import METHODS, Settings
from gnnexplainer.benchmarks.speed import speed

TABLE_1 = "Planted motifs: ROC AUC"
PUBLISHED = {"BA-Shapes": 0.925, "BA-Community": 0.836, "Tree-Cycles": 0.948, "Tree-Grid": 0.875}
_WITHOUT_ATTENTION = tuple(method for method in METHODS if method != "attention")


@dataclass(frozen=True)
class Comparison:
    """One quality protocol over its data sets, methods and seeds."""

    protocol: Callable[..., quality.Scores]
    sets: Collection[str]
    titles: Mapping[str, str]  # the table of each score
    methods: Collection[str] = METHODS

    def __call__(self, settings: Settings) -> Iterator[Cell]:
        names = [name for name in self.sets if settings.wants(name) and settings.source.has(name)]
        for name in names:
            for method in (method for method in settings.methods if method in self.methods):
                runs = [
                    self.protocol(settings.source, name, method, seed=seed, every=settings.every)
                    for seed in range(settings.seeds)
                ]
                for score, title in self.titles.items():
                    row = _model(method) if score == "accuracy" else "PyG" if method == PYG else method
                    yield Cell(title, row, name, [run[score] for run in runs])
            if TABLE_1 in self.titles.values():
                yield Cell(TABLE_1, "Ying et al., as published", name, [PUBLISHED[name]])


def _model(method: str) -> str:
    return "GAT, for attention" if method == "attention" else "The model explained"


def _prototypes(settings: Settings) -> Iterator[Cell]:
    for name, scores in motifs.rows(settings.source):
        yield from row_of(f"Prototypes: {', '.join(scores)}", name, scores)


TABLES: dict[str, Callable[[Settings], Iterator[Cell]]] = {
    "planted": Comparison(
        quality.planted,
        quality.PLANTED,
        {
            "auc": TABLE_1,
            "precision": "Planted motifs: precision at the motif's size",
            "keeps": "Planted motifs: predictions that the subgraph of that size keeps",
            "accuracy": "Planted motifs: test accuracy",
        },
    ),
    "graphs": Comparison(
        quality.graph_motifs,
        quality.GRAPH_SETS,
        {"auc": "Graph tasks: ROC AUC", "accuracy": "Graph tasks: test accuracy"},
        _WITHOUT_ATTENTION,
    ),
    "faithfulness": Comparison(
        quality.faithfulness,
        quality.CITATION_SETS,
        {"minus": "Fidelity-: lower is better", "plus": "Fidelity+: higher is better"},
        _WITHOUT_ATTENTION,
    ),
    "stability": Comparison(
        quality.stability,
        ["BA-Shapes"],
        {"overlap": "Stability: Jaccard overlap of the top 6 edges between two seeds"},
        ["gnnexplainer", "paper", "random", PYG],
    ),
    "features": Comparison(
        quality.informative_features,
        ["BA-Community"],
        {"first": "Features: house nodes that rank the two informative ones first"},
        ["gnnexplainer", "paper", "grad", "random", PYG],
    ),
    "prototypes": _prototypes,
    "speed": speed,
    "scale": scale,
}

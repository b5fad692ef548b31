"""Time a whole dual-view fit beside PyG's layers: python benchmarks/dual_view.py [NAME ...]

Both start from a dense feature matrix and the graph, search for neighbours, train the same network
with the same loss for the same epochs, validate in each, and answer for all nodes. PyG borrows our
loop, so the two differ in the search, the hypergraph layers, dropout and the input. Both give rows
unit length, but our estimator first standardises any column that most rows fill.
"""

import argparse
import time
import warnings

import numpy as np
import torch
import torch.nn.functional as F
from torch_geometric.nn import HypergraphConv

from hyperloom.datasets.attributed import amgcn
from hyperloom.estimators import DualViewClassifier
from hyperloom.nn.dual_view import DualViewHGNN
from hyperloom.tasks import Classification, Split
from hyperloom.training.co_training import CoTraining
from hyperloom.training.loop import Schedule, train

MODEL = DualViewClassifier(
    k=30, residual=0.5, agreement=1.0, weight_decay=1e-3, unlabeled=-1, device="cpu"
)


def hyperloom(features, hypergraph, given):
    start = time.perf_counter()
    MODEL.fit(features, given.targets, hypergraph, given.validation)
    return time.perf_counter() - start, MODEL.transduction_


def pyg(features, hypergraph, given, epochs, sparse):
    """Return the time of a whole fit, scaled up if it runs fewer `epochs`, and the answers."""
    start = time.perf_counter()
    x = F.normalize(torch.from_numpy(features))
    members = (x @ x.T).fill_diagonal_(2).topk(MODEL.k).indices.flatten()
    indexes = [
        torch.from_numpy(np.vstack(hypergraph.incidence().nonzero())).long(),
        torch.stack([members, torch.arange(len(x)).repeat_interleave(MODEL.k)]),
    ]
    views = [pyg_smoothing(index, len(x)) for index in indexes]
    network = DualViewHGNN(x.shape[1], MODEL.hidden, given.targets.max() + 1)
    network.dropout = torch.nn.Dropout(MODEL.dropout)
    network.input_dropout = (SparseDropout if sparse else torch.nn.Dropout)(MODEL.input_dropout)
    x = x.to_sparse_csr() if sparse else x
    objective = CoTraining(network, x, views, given, MODEL.agreement, MODEL.weigh)

    ready = time.perf_counter()
    train(network, objective, Schedule(MODEL.lr, MODEL.weight_decay, epochs), given.task.loss)
    untimed = (time.perf_counter() - ready) * (MODEL.epochs / epochs - 1)
    with torch.no_grad():
        answers = network(x, views).argmax(dim=1).numpy()
    return time.perf_counter() - start + untimed, answers


def pyg_smoothing(index, n_nodes):
    """PyG's layer divides by the degree on one side only, so its signal is scaled around it."""
    layer = HypergraphConv(MODEL.hidden, MODEL.hidden, bias=False)
    layer.lin = torch.nn.Identity()  # The residual needs X Theta, which the network computes once.
    root = index[0].bincount(minlength=n_nodes).sqrt()[:, None]
    return lambda x: torch.lerp(root * layer(x / root, index, num_edges=n_nodes), x, MODEL.residual)


class SparseDropout(torch.nn.Dropout):
    def forward(self, x):
        values = super().forward(x.values())
        return torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), values, x.shape)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["citeseer", "acm"])
    parser.add_argument("--pyg-epochs", type=int, default=MODEL.epochs, help="and extrapolate")
    parser.add_argument("--inputs", nargs="+", default=["dense"], choices=["dense", "sparse"])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.manual_seed(0)

    print("| Data | Library | Seconds | Times ours | Accuracy |\n" + "|---" * 5 + "|")
    for name in options.names:
        data = amgcn(name)
        train_rows, validation, test = data.split
        labels = np.full(len(data.labels), -1)
        for rows in (train_rows, validation):
            labels[rows] = data.labels[rows]
        work = (
            data.features.toarray(),
            data.hypergraph,
            Split(Classification(np.unique(labels)), labels, train_rows, validation),
        )
        results = {"hyperloom": hyperloom(*work)}
        for form in options.inputs:
            results[f"PyG, {form} features"] = pyg(*work, options.pyg_epochs, form == "sparse")
        for library, (seconds, answers) in results.items():
            whole = library == "hyperloom" or options.pyg_epochs == MODEL.epochs
            accuracy = f"{100 * (answers == data.labels)[test].mean():.1f}" if whole else ""
            ratio = seconds / results["hyperloom"][0]
            print(f"| {name} | {library} | {seconds:.2f} | {ratio:.1f} | {accuracy} |", flush=True)


if __name__ == "__main__":
    main()

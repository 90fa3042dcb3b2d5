"""A small model around each layer that PyG exports, and the reason for each that has none."""

import torch
import torch_geometric.nn as G
from torch.nn import Linear, ModuleList
from torch_geometric.data import Data
from torch_geometric.utils import to_dense_adj, to_dense_batch

from tests.engine.truth import Net, typed_graph

D = 4  # the width of every layer
DEGREES = torch.tensor([1, 3, 4, 3, 1])
METADATA = typed_graph().metadata()


def mlp(inputs=D, outputs=D):
    return torch.nn.Sequential(Linear(inputs, 6), torch.nn.Tanh(), Linear(6, outputs))


def conv(make, names="x edge_index"):
    """Two such layers on nodes. Each is called with the named attributes."""

    def run(layers, data):
        h = data.x
        for layer in layers:
            index, plus = data.edge_index, data.edge_type == 0
            given = {**data.to_dict(), "x": h, "x_0": data.x, "stack": torch.stack([data.x, h], 1)}
            given |= {"plus": index[:, plus], "minus": index[:, ~plus]}
            h = layer(*(given[name] for name in names.split()))
            h = (h[0] if isinstance(h, tuple) else h).tanh()
        return h

    return "nodes", lambda: Net(run, make(), make())


def typed(make):
    def run(layers, data):
        h = data.x_dict
        for layer in layers:
            h = {kind: rows.tanh() for kind, rows in layer(h, data.edge_index_dict).items()}
        return h

    return "typed", lambda: Net(run, make(), make())


def whole(task, make, run):
    """A ready-made model, called by `run(model, data)`."""
    return task, lambda: Net(lambda layers, data: run(layers[0], data), make())


def plain(make):
    return whole("nodes", make, lambda model, data: model(data.x, data.edge_index))


def aggregation(make):
    """As the aggregation of a convolution."""
    return whole(
        "nodes", lambda: G.SimpleConv(aggr=make()), lambda layer, data: layer(data.x, data.edge_index)
    )


def between(make, run):
    """In a graph classifier: `run(layer, h, data, next_conv)` gives the graphs' rows."""

    def forward(layers, data):
        h = layers[0](data.x, data.edge_index).tanh()
        return run(layers[1], h, data, layers[2])

    return "graphs", lambda: Net(forward, G.GraphConv(D, D), make(), G.GraphConv(D, D))


def readout(make):
    return between(make, lambda layer, h, data, _: layer(h, data.batch))


def function(run):
    return between(ModuleList, lambda _, h, data, after: run(h, data, after))


def norm(make, *names):
    def run(layer, h, data, after):
        return G.global_add_pool(
            after(layer(h, *(data[name] for name in names)), data.edge_index).tanh(), data.batch
        )

    return between(make, run)


def pooling(make, batch_place):
    def run(layer, h, data, after):
        out = layer(h, data.edge_index, batch=data.batch)
        return G.global_add_pool(after(out[0], out[1]), out[batch_place])

    return between(make, run)


def clustered(pool):
    def run(h, data, after):
        out = pool(torch.arange(len(h)) // 2, Data(x=h, edge_index=data.edge_index, batch=data.batch))
        return G.global_add_pool(after(out.x, out.edge_index), out.batch)

    return function(run)


def dense(make, run):
    """After a sparse layer: `run(layer, x, adj, mask)` gives [graphs, nodes, D]."""

    def forward(layer, h, data, _):
        x, mask = to_dense_batch(h, data.batch)
        return run(layer, x, to_dense_adj(data.edge_index, data.batch), mask).tanh().sum(1)

    return between(make, forward)


def dense_conv(make):
    return dense(make, lambda layer, x, adj, mask: layer(x, adj, mask))


def dense_pool(pool):
    def run(layer, x, adj, mask):
        x, adj = pool(x, adj, layer(x), mask)[:2]
        return adj @ x

    return dense(lambda: Linear(D, 3), run)


def encoded(model, data):
    data = data.clone()
    data.y, data.y_graph = torch.zeros(data.num_nodes, 1), torch.zeros(data.num_graphs, 1)
    return model(data)[0][-data.num_graphs :]


def ranked(model, data):
    return model(data.edge_label_index, data.x, data.edge_index, torch.full((12, 12), 0.1).to_sparse())


def decoded(make):
    return whole(
        "links", make, lambda m, d: m.decode(m.encode(d.x, d.edge_index), d.edge_label_index, sigmoid=False)
    )


def variational():
    return G.Sequential(
        "x, e", [(G.GCNConv(D, 2 * D), "x, e -> x"), (lambda x: (x[:, :D], x[:, D:]), "x -> m, s")]
    )


def signed(model, data):
    return model(data.x, data.edge_index[:, data.edge_type == 0], data.edge_index[:, data.edge_type == 1])


def zeros(data):
    return torch.zeros(data.num_nodes, dtype=torch.long)


class EdgeUpdate(torch.nn.Module):
    def forward(self, source, destination, edge_attr, u, batch):
        return (source * destination).tanh()


class NodeUpdate(torch.nn.Module):
    def forward(self, x, edge_index, edge_attr, u, batch):
        return x + G.MeanAggregation()(edge_attr, edge_index[1], dim_size=len(x))


WEIGHTED, ATTRIBUTED, RELATED = "x edge_index edge_weight", "x edge_index edge_attr", "x edge_index edge_type"

CONVOLUTIONS = {
    "AGNNConv": conv(G.AGNNConv),
    "APPNP": conv(lambda: G.APPNP(3, 0.2)),
    "ARMAConv": conv(lambda: G.ARMAConv(D, D, num_stacks=2, num_layers=2)),
    "AntiSymmetricConv": conv(lambda: G.AntiSymmetricConv(D, num_iters=2)),
    "CGConv": conv(lambda: G.CGConv(D, 2, batch_norm=True), ATTRIBUTED),
    "ChebConv": conv(lambda: G.ChebConv(D, D, 3)),
    "ClusterGCNConv": conv(lambda: G.ClusterGCNConv(D, D, 0.5)),
    "DNAConv": conv(lambda: G.DNAConv(D, heads=2, groups=2), "stack edge_index"),
    "DirGNNConv": conv(lambda: G.DirGNNConv(G.SAGEConv(D, D))),
    "EGConv": conv(lambda: G.EGConv(D, D, ["symnorm", "mean", "max"], num_heads=2, num_bases=2)),
    "EdgeConv": conv(lambda: G.EdgeConv(mlp(2 * D))),
    "FAConv": conv(lambda: G.FAConv(D), "x x_0 edge_index"),
    "FastRGCNConv": conv(lambda: G.FastRGCNConv(D, D, 2), RELATED),
    "FeaStConv": conv(lambda: G.FeaStConv(D, D, heads=2)),
    "FiLMConv": conv(lambda: G.FiLMConv(D, D, 2), RELATED),
    "GATConv": conv(lambda: G.GATConv(D, 2, heads=2, edge_dim=2), ATTRIBUTED),
    "GATv2Conv": conv(lambda: G.GATv2Conv(D, D, heads=3, concat=False)),
    "GCN2Conv": conv(lambda: G.GCN2Conv(D, 0.2, 0.5, 1), "x x_0 edge_index"),
    "GCNConv": conv(lambda: G.GCNConv(D, D), WEIGHTED),
    "GENConv": conv(lambda: G.GENConv(D, D, learn_t=True, msg_norm=True, edge_dim=2), ATTRIBUTED),
    "GINConv": conv(lambda: G.GINConv(mlp(), eps=0.3)),
    "GINEConv": conv(lambda: G.GINEConv(mlp(), edge_dim=2), ATTRIBUTED),
    "GMMConv": conv(lambda: G.GMMConv(D, D, 2, 3), ATTRIBUTED),
    "GPSConv": conv(lambda: G.GPSConv(D, G.GINConv(mlp()), heads=2)),
    "GatedGraphConv": conv(lambda: G.GatedGraphConv(D, 2)),
    "GeneralConv": conv(lambda: G.GeneralConv(D, D, 2, attention=True, heads=2), ATTRIBUTED),
    "GraphConv": conv(lambda: G.GraphConv(D, D), WEIGHTED),
    "HANConv": typed(lambda: G.HANConv(D, D, METADATA, heads=2)),
    "HEATConv": conv(lambda: G.HEATConv(D, D, 2, 2, 3, 2, 3), "x edge_index node_type edge_type edge_attr"),
    "HGTConv": typed(lambda: G.HGTConv(D, D, METADATA, heads=2)),
    "HeteroConv": typed(lambda: G.HeteroConv({kind: G.SAGEConv(D, D) for kind in METADATA[1]})),
    "HypergraphConv": conv(lambda: G.HypergraphConv(D, D)),
    "LEConv": conv(lambda: G.LEConv(D, D), WEIGHTED),
    "LGConv": conv(G.LGConv),
    "MFConv": conv(lambda: G.MFConv(D, D, max_degree=3)),
    "MixHopConv": conv(lambda: G.MixHopConv(D, 2, [1, 2])),
    "NNConv": conv(lambda: G.NNConv(D, D, mlp(2, D * D), "mean"), ATTRIBUTED),
    "WLConv": whole(
        "nodes", G.WLConv, lambda m, d: torch.eye(D)[m.reset_parameters() or m(d.node_type, d.edge_index) % D]
    ),
    "PDNConv": conv(lambda: G.PDNConv(D, D, 2, 3), ATTRIBUTED),
    "PNAConv": conv(
        lambda: G.PNAConv(D, D, ["mean", "min", "max", "std"], ["identity", "attenuation"], DEGREES, towers=2)
    ),
    "PPFConv": conv(lambda: G.PPFConv(mlp(D + 4)), "x pos pos edge_index"),
    "PointGNNConv": conv(lambda: G.PointGNNConv(mlp(D, 3), mlp(D + 3), mlp()), "x pos edge_index"),
    "PointNetConv": conv(lambda: G.PointNetConv(mlp(D + 3)), "x pos edge_index"),
    "PointTransformerConv": conv(lambda: G.PointTransformerConv(D, D), "x pos edge_index"),
    "RGATConv": conv(lambda: G.RGATConv(D, D, 2), RELATED),
    "RGCNConv": conv(lambda: G.RGCNConv(D, D, 2, num_bases=2), RELATED),
    "ResGatedGraphConv": conv(lambda: G.ResGatedGraphConv(D, D)),
    "SAGEConv": conv(lambda: G.SAGEConv(D, D, ["mean", "max"], normalize=True)),
    "SGConv": conv(lambda: G.SGConv(D, D, K=2)),
    "SSGConv": conv(lambda: G.SSGConv(D, D, 0.2, K=2)),
    "SignedConv": conv(lambda: G.SignedConv(D, 2, True), "x plus minus"),
    "SimpleConv": conv(lambda: G.SimpleConv("mean", "self_loop")),
    "SuperGATConv": conv(lambda: G.SuperGATConv(D, D)),
    "TAGConv": conv(lambda: G.TAGConv(D, D, K=2)),
    "TransformerConv": conv(lambda: G.TransformerConv(D, 2, heads=2, beta=True, edge_dim=2), ATTRIBUTED),
    "WLConvContinuous": conv(G.WLConvContinuous, WEIGHTED),
}

OTHERS = {
    "AttentionalAggregation": aggregation(lambda: G.AttentionalAggregation(Linear(D, 1), mlp())),
    "DeepSetsAggregation": aggregation(lambda: G.DeepSetsAggregation(mlp(), mlp())),
    "DegreeScalerAggregation": aggregation(
        lambda: G.DegreeScalerAggregation("mean", "amplification", DEGREES)
    ),
    "EquilibriumAggregation": readout(lambda: G.EquilibriumAggregation(D, D, [4], grad_iter=2)),
    "GRUAggregation": aggregation(lambda: G.GRUAggregation(D, D)),
    "GraphMultisetTransformer": readout(lambda: G.GraphMultisetTransformer(D, 2)),
    "LCMAggregation": aggregation(lambda: G.LCMAggregation(D, D)),
    "LSTMAggregation": aggregation(lambda: G.LSTMAggregation(D, D)),
    "MLPAggregation": aggregation(lambda: G.MLPAggregation(D, D, 12, num_layers=1)),
    "MaxAggregation": aggregation(G.MaxAggregation),
    "MeanAggregation": aggregation(G.MeanAggregation),
    "MedianAggregation": aggregation(G.MedianAggregation),
    "MinAggregation": aggregation(G.MinAggregation),
    "MulAggregation": aggregation(G.MulAggregation),
    "MultiAggregation": aggregation(lambda: G.MultiAggregation(["sum", "max"], mode="logsumexp")),
    "PatchTransformerAggregation": readout(lambda: G.PatchTransformerAggregation(D, D, 2, D)),
    "PowerMeanAggregation": aggregation(lambda: G.PowerMeanAggregation(2.0)),
    "QuantileAggregation": aggregation(lambda: G.QuantileAggregation(0.3)),
    "Set2Set": readout(lambda: G.Set2Set(D, 2)),
    "SetTransformerAggregation": readout(lambda: G.SetTransformerAggregation(D)),
    "SoftmaxAggregation": aggregation(lambda: G.SoftmaxAggregation(learn=True)),
    "SortAggregation": readout(lambda: G.SortAggregation(3)),
    "StdAggregation": aggregation(G.StdAggregation),
    "SumAggregation": aggregation(G.SumAggregation),
    "VarAggregation": aggregation(G.VarAggregation),
    "VariancePreservingAggregation": aggregation(G.VariancePreservingAggregation),
    "BatchNorm": norm(lambda: G.BatchNorm(D)),
    "DiffGroupNorm": norm(lambda: G.DiffGroupNorm(D, 2)),
    "GraphNorm": norm(lambda: G.GraphNorm(D), "batch"),
    "GraphSizeNorm": norm(G.GraphSizeNorm, "batch"),
    "HeteroBatchNorm": norm(lambda: G.HeteroBatchNorm(D, 2), "node_type"),
    "HeteroLayerNorm": norm(lambda: G.HeteroLayerNorm(D, 2), "node_type"),
    "InstanceNorm": norm(lambda: G.InstanceNorm(D), "batch"),
    "LayerNorm": norm(lambda: G.LayerNorm(D), "batch"),
    "MeanSubtractionNorm": norm(G.MeanSubtractionNorm, "batch"),
    "MessageNorm": norm(G.MessageNorm, "x"),
    "PairNorm": norm(G.PairNorm, "batch"),
    "global_add_pool": function(lambda h, data, _: G.global_add_pool(h, data.batch)),
    "global_max_pool": function(lambda h, data, _: G.global_max_pool(h, data.batch)),
    "global_mean_pool": function(lambda h, data, _: G.global_mean_pool(h, data.batch)),
    "ASAPooling": pooling(lambda: G.ASAPooling(D), 3),
    "ClusterPooling": pooling(lambda: G.ClusterPooling(D), 2),
    "EdgePooling": pooling(lambda: G.EdgePooling(D), 2),
    "MemPooling": between(
        lambda: G.MemPooling(D, D, 2, 2), lambda pool, h, data, _: pool(h, data.batch)[0].sum(1)
    ),
    "SAGPooling": pooling(lambda: G.SAGPooling(D), 3),
    "TopKPooling": pooling(lambda: G.TopKPooling(D), 3),
    "avg_pool": clustered(G.avg_pool),
    "max_pool": clustered(G.max_pool),
    **{
        pool.__name__: function(
            lambda h, d, _, pool=pool: G.global_add_pool(*pool(torch.arange(len(h)) // 2, h, d.batch))
        )
        for pool in (G.avg_pool_x, G.max_pool_x)
    },
    **{
        pool.__name__: function(
            lambda h, d, _, pool=pool: G.global_add_pool(pool(Data(h, d.edge_index)).x, d.batch)
        )
        for pool in (G.avg_pool_neighbor_x, G.max_pool_neighbor_x)
    },
    "DenseGATConv": dense_conv(lambda: G.DenseGATConv(D, D)),
    "DenseGCNConv": dense_conv(lambda: G.DenseGCNConv(D, D)),
    "DenseGINConv": dense_conv(lambda: G.DenseGINConv(mlp())),
    "DenseGraphConv": dense_conv(lambda: G.DenseGraphConv(D, D, "mean")),
    "DenseSAGEConv": dense_conv(lambda: G.DenseSAGEConv(D, D)),
    "DMoNPooling": dense(
        lambda: G.DMoNPooling(D, 3), lambda pool, *inputs: torch.matmul(*pool(*inputs)[2:0:-1])
    ),
    "dense_diff_pool": dense_pool(G.dense_diff_pool),
    "dense_mincut_pool": dense_pool(G.dense_mincut_pool),
    "HeteroLinear": norm(lambda: G.HeteroLinear(D, D, 2), "node_type"),
    "ARGA": decoded(lambda: G.ARGA(G.GCN(D, D, 2), mlp())),
    "ARGVA": decoded(lambda: G.ARGVA(variational(), mlp())),
    "ARLinkPredictor": whole(
        "links",
        lambda: ModuleList([G.GCN(D, D, 2), G.models.ARLinkPredictor(D, D, D)]),
        lambda parts, d: parts[1](parts[0](d.x, d.edge_index), d.edge_label_index),
    ),
    "AttentiveFP": whole(
        "graphs",
        lambda: G.AttentiveFP(D, D, D, 2, 2, 2),
        lambda m, d: m(d.x, d.edge_index, d.edge_attr, d.batch),
    ),
    "CorrectAndSmooth": whole(
        "nodes",
        lambda: G.CorrectAndSmooth(2, 0.5, 2, 0.5),
        lambda m, d: m.smooth(d.x.softmax(1), torch.eye(D), torch.arange(D), d.edge_index),
    ),
    "DeepGCNLayer": conv(lambda: G.DeepGCNLayer(G.GENConv(D, D), torch.nn.LayerNorm(D), torch.nn.ReLU())),
    "DeepGraphInfomax": whole(
        "nodes",
        lambda: G.DeepGraphInfomax(D, G.GCN(D, D, 2), lambda z, *_: z.mean(0), lambda x, e: (x.flip(0), e)),
        lambda m, d: m(d.x, d.edge_index)[0],
    ),
    "EdgeCNN": plain(lambda: G.EdgeCNN(D, 8, 2, D)),
    "GAE": decoded(lambda: G.GAE(G.GCN(D, D, 2))),
    "GAT": plain(lambda: G.GAT(D, 8, 2, D, heads=2, v2=True, jk="max")),
    "GCN": plain(lambda: G.GCN(D, 8, 3, D, norm="batch_norm", jk="cat")),
    "GIN": plain(lambda: G.GIN(D, 8, 2, D, norm="layer_norm", norm_kwargs={"mode": "node"})),
    "GPSE": whole(
        "graphs", lambda: G.GPSE(D, D, 8, layers_mp=2, num_node_targets=1, num_graph_targets=1), encoded
    ),
    "LPFormer": whole("links", lambda: G.models.LPFormer(D, 8), ranked),
    "GraphSAGE": plain(lambda: G.GraphSAGE(D, 8, 2, D, dropout=0.5)),
    "GraphUNet": plain(lambda: G.GraphUNet(D, 8, D, 2)),
    "GroupAddRev": plain(lambda: G.GroupAddRev(G.SAGEConv(2, 2), num_groups=2, disable=True)),
    "JumpingKnowledge": plain(lambda: G.GCN(D, 8, 2, D, jk="lstm")),
    "LINKX": plain(lambda: G.LINKX(12, D, 8, D, 1)),
    "LabelPropagation": whole(
        "nodes", lambda: G.LabelPropagation(2, 0.8), lambda m, d: m(d.x.softmax(1), d.edge_index)
    ),
    "LightGCN": whole(
        "links", lambda: G.LightGCN(12, D, 2), lambda m, d: m(d.edge_index, d.edge_label_index)
    ),
    "MetaLayer": conv(lambda: G.MetaLayer(EdgeUpdate(), NodeUpdate())),
    "NeuralFingerprint": whole(
        "graphs", lambda: G.NeuralFingerprint(D, D, D, 2), lambda m, d: m(d.x, d.edge_index, d.batch)
    ),
    "PMLP": plain(lambda: G.PMLP(D, 8, D, 2)),
    "PNA": plain(lambda: G.PNA(D, 8, 2, D, aggregators=["mean", "max"], scalers=["linear"], deg=DEGREES)),
    "Polynormer": whole(
        "nodes",
        lambda: G.models.Polynormer(D, 8, D, local_layers=2),
        lambda m, d: m(d.x, d.edge_index, zeros(d)).exp().log(),
    ),
    "RECT_L": plain(lambda: G.RECT_L(D, 8)),
    "SGFormer": whole(
        "nodes", lambda: G.models.SGFormer(D, 8, D), lambda m, d: m(d.x, d.edge_index, zeros(d))
    ),
    "SignedGCN": whole("nodes", lambda: G.SignedGCN(D, 8, 2), signed),
    "VGAE": decoded(lambda: G.VGAE(variational())),
}

ADD_ONS = {
    *("CuGraphGATConv", "CuGraphRGCNConv", "CuGraphSAGEConv", "DynamicEdgeConv"),
    *("FusedGATConv", "GravNetConv", "SplineConv", "XConv", "KNNIndex", "L2KNNIndex"),
    *("MIPSKNNIndex", "ApproxL2KNNIndex", "ApproxMIPSKNNIndex", "graclus", "voxel_grid", "fps"),
    *("knn", "knn_graph", "approx_knn", "approx_knn_graph", "radius", "radius_graph", "nearest"),
    *("SchNet", "DimeNet", "DimeNetPlusPlus", "GNNFF", "ViSNet", "PANConv", "PANPooling", "Node2Vec"),
    *("MetaPath2Vec",),
}
# It needs exactly four edges into every node, so none can be deleted.
RIGID = ["MeshCNNConv"]
NO_EDGES = {
    *("MessagePassing", "Aggregation", "Linear", "HeteroDictLinear", "MLP"),
    *("HeteroJumpingKnowledge", "InnerProductDecoder", "MaskLabel", "GPSENodeEncoder"),
    *("TGNMemory", "RENet", "to_captum_model", "to_captum_input", "captum_output_to_dicts"),
}

"""Build hypergraphs from features, graphs and other hypergraphs."""

from hyperloom.build.attributes import shared_attributes
from hyperloom.build.clusters import kmeans
from hyperloom.build.graphs import neighborhoods
from hyperloom.build.joining import join
from hyperloom.build.neighbors import knn
from hyperloom.build.probability import probability_graph

__all__ = ["join", "kmeans", "knn", "neighborhoods", "probability_graph", "shared_attributes"]

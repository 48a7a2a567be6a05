"""Graph encoders, which turn a `HeteroData` into node embeddings.

`HomogeneousEncoder` makes one from a PyG model that knows no node or edge types. Give it to
`graphsched.register_encoder` through a factory.
"""

from graphsched.nn.encoders.homogeneous import HomogeneousEncoder

__all__ = ["HomogeneousEncoder"]

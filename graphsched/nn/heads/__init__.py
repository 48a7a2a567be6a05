"""Heads, which score the candidates of decisions from the node embeddings.

To write one, subclass `Head` and give it to `graphsched.register_head`. Its `forward` takes an
`EmbeddingCache` and `DecisionTensors`, whose `Segments` group the candidates by decision, and returns a
`HeadOutput`.
"""

from graphsched.nn.decisions import DecisionTensors
from graphsched.nn.heads.head import EmbeddingCache, Head, HeadOutput
from graphsched.nn.segments import Segments

__all__ = ["DecisionTensors", "EmbeddingCache", "Head", "HeadOutput", "Segments"]

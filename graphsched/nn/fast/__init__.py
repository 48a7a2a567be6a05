"""Inference in NumPy and Numba. Nothing here imports torch.

It repeats the torch modules for two reasons: small calls to torch are slow, and importing it takes longer
than most solves. The compiled head (`head`, `mlp`) and `sampling` serve every policy that acts on a CPU. With
the GIN `encoder` they make up a whole `policy`, which plays what `model_file` reads.
"""

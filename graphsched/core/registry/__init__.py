"""Look up problems, encoders, heads and learners by name.

A name is built in, or registered in this process, or declared by an installed package as an entry point in
the group `graphsched.problems`, `graphsched.encoders`, `graphsched.heads` or `graphsched.learners`. They are
searched in that order.
"""

"""The Markov decision process of workflow scheduling: what a policy sees and does.

The modules build on one another in this order:

- `intensity`, `resources` and `arrays` turn an instance into arrays that compiled kernels can read.
- `state` holds a partial schedule and the placement rules, and `conversion` turns it into a `Schedule`.
- `heft` computes the schedule that scales the `objective`.
- `relaxation` estimates a good schedule without placing any task. The features are measured against it.
- `episode` holds all the arrays of one episode.
- `waiting` finds later starts for cleaner hours, and removes the waits that gain nothing.
- `features`, `decision_features` and `candidates` prepare a decision; `transitions` takes it.
- `graph` and `env` are what the learners and the Gymnasium environments use.
"""

"""One Gymnasium wrapper for every sequential problem. It works from the schema and the `Env` protocol.

- `episodes` plays one episode, a decision at a time, and copies it.
- `layout` finds the fixed shapes that hold a problem's decisions.
- `masked` is the Gymnasium environment, and `rendering` draws it.
"""

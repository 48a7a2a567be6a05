"""Readers of the workflow system Pegasus: `dax` for its XML, and `version5` for its YAML or JSON.

The two say the same things in different syntax, and `jobs` gives them their meaning.
"""

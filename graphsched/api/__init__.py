"""The functions of the Python interface. The command line is a thin layer over them.

Most take the name of a problem, and then the source of an instance. Their further keywords are the problem's
own settings, which are named like its flags. Modules that import torch are imported inside the functions
that need them, because that takes seconds.
"""

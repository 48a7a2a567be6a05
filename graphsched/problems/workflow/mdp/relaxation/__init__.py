"""The fluid relaxation of a workflow instance, in which work can be divided freely among VMs.

`fluid` puts it together from the DAG's parallelism over time (`profile`), the cores that its tasks can use
(`usable_cores`), the best VMs for each degree of parallelism (`vm_subsets`) and the cleanest hours of each
host (`capacity`).
"""

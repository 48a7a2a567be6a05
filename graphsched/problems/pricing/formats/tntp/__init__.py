"""Read a road network and its trips in the TNTP format of the TransportationNetworks collection.

There are two files. Each begins with metadata, in lines such as `<NUMBER OF LINKS> 76`, and `~` begins a
comment. X_net.tntp then has a line for each link. X_trips.tntp has a line `Origin N` for each origin, with
entries `destination : trips an hour;` below it. The files give nodes by number, which is called the id here.
"""

from graphsched.problems.pricing.formats.tntp.lines import looks_like_tntp
from graphsched.problems.pricing.formats.tntp.network import read_tntp

__all__ = ["looks_like_tntp", "read_tntp"]

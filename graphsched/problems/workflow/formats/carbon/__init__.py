"""Read a dated series of carbon intensity, from a table or from the JSON of a provider's API."""

from graphsched.problems.workflow.formats.carbon.reader import read_carbon
from graphsched.problems.workflow.formats.carbon.series import CarbonSettings, ForecastSettings

__all__ = ["CarbonSettings", "ForecastSettings", "read_carbon"]

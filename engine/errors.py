"""Mistakes that a user can put right. Any other exception is a bug."""


class PomariumError(Exception):
    """Its message names the file, the cause and the fix, and is shown without a traceback."""


class ScanError(PomariumError):
    """A file cannot be read or measured as a scan."""


class ClusterError(PomariumError):
    """The Dask cluster cannot do the work."""


class ClusterAwayError(ClusterError):
    """It can do no work at all for now, whatever the scan."""

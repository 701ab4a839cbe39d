"""Re-exports `Buckets`, which is in `reports`."""

from hopline.reports.buckets import Buckets

__all__ = ["Buckets"]

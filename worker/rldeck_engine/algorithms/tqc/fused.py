"""TQC on SAC's kernel."""

from rldeck_engine.algorithms.sac.fused import FusedSAC
from rldeck_engine.algorithms.tqc.algorithm import TQC
from rldeck_engine.kernels.records import Boxed


class FusedTQC(FusedSAC, TQC):
    def describe(self, rows: int) -> Boxed:
        record = super().describe(rows)
        record["has_quantiles"], record["n_kept"] = True, self.n_kept
        return record

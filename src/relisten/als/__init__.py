"""Matrix factorisation by alternating least squares. It knows matrices, not logs."""

from relisten.als.folding import FoldIn, fold_in
from relisten.als.matrix import Confidence
from relisten.als.model import ALS
from relisten.als.ranking import TopK, top_k

__all__ = ["ALS", "Confidence", "FoldIn", "TopK", "fold_in", "top_k"]

"""The sentiment test of Ma et al. (2023, Appendix A.1)."""

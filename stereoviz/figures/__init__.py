"""Results as Plotly figures and plain sentences."""

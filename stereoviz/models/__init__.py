"""Model families, loading, head gates and export."""

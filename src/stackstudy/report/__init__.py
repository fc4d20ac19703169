"""The HTML report: plain values in, files out. It knows nothing of the store."""

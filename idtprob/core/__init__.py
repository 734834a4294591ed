"""Data objects, results, errors and the solver registry. Imports nothing else of ours."""

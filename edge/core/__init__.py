"""The plain values that every other part shares: frames, results, class roles, text and files."""

"""What every layer shares: cells, records, errors, typed options, and the identity of a user's code."""

"""The worker processes of one rank, and what runs inside them."""

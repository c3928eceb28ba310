"""Langdon: how fast the outputs of random programs become uniform as the programs grow."""

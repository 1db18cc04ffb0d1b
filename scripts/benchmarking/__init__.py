"""The parts of scripts/benchmark: capture (on a GPU), analysis and tables (anywhere)."""

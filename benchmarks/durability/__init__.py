"""The parts of benchmarks/faults.py and benchmarks/fuzzing.py."""

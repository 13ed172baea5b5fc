"""The parts of bench/run, one for each subject."""

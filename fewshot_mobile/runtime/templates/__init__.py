"""The shipped models' bundles, stored without their weights and filled in where they are used. It needs no torch."""

"""The small sets that the research results are measured on, made from their originals."""

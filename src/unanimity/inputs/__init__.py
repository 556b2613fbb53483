"""Users' files, read as they are: expression, clinical tables, signatures and gene names."""

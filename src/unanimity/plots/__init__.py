"""One function per figure: a tidy table in, a matplotlib figure out."""

"""From a platform's inputs to genes × patients under each pipeline."""

"""The learners of texts."""

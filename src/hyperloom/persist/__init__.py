"""The files of a saved model, and the reader of earlier formats. Nothing here needs torch."""

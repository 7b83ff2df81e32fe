"""From the document as written to the workflow that the core runs."""

"""What a log says, as data. The terminal, Markdown and the pages all start from these."""

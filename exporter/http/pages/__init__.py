"""The HTML pages. Import their modules only on first use: Jinja2 and Markdown cost memory."""

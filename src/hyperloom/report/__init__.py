"""``report.html``: what a fit found, as one page that opens offline."""

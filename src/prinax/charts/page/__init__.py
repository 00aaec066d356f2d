"""What runs in a browser: the HTML document, and the script that shows a chart in it."""

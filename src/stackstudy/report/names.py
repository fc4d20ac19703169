"""Where a report's files go, and how to tell a report from a user's own file."""

PAGE, FIGURES, TABLES = "report.html", "figures", "tables"
SIGNATURE = '<meta name="generator" content="stackstudy report">'

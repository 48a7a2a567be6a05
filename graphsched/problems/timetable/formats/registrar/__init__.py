"""A term as a registrar's tables: a folder of CSV files, or one workbook. See docs/registrar.md.

`sheets` finds the tables, `columns` and `cells` parse their cells, and `reading`, `settings` and `rule_rows`
check them against each other. `model`, `class_options` and `distributions` build the competition's model.
"""

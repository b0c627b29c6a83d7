"""The comparison of methods: splits, metrics and the report."""

"""A run as people and tools read it: terminal, summary, JUnit, exports and the HTML report."""

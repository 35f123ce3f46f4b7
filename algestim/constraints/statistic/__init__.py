"""The test statistic and its bootstrap."""

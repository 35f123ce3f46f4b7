"""All complex roots of the likelihood equations of a logistic regression, by one path for each."""

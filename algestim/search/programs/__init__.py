"""An objective and proven bounds for any log-likelihood that is written as a formula."""

"""A written likelihood and its region in one exact form: irreducible polynomials, summed over the rows."""

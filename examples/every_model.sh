# One fit of every model. Run it in this folder, with `algestim` on the path: sh -e every_model.sh
algestim fit arma demand.csv --value demand --order 1,1
algestim fit behrens-fisher labs.csv --value result --group lab
algestim fit cauchy-location cauchy.csv
algestim fit correlation scores.csv --columns reading,writing,memory --standardize
algestim fit factor-model abilities.csv --factors 2
algestim fit gaussian-graph scores.csv --edges reading:writing,writing:memory,memory:speed
algestim fit gaussian-mixture shells.csv --value length --counts count
algestim fit latent-class symptoms.csv --counts count --classes 2
algestim fit likelihood cauchy.csv --loglik 'x*m - exp(m)' --parameters m --where 'm >= 0'
algestim fit linear-covariance scores.csv --columns reading,writing --pattern 'a+c, c; c, a+c'
algestim fit log-linear symptoms.csv --counts count --margins fever:cough,fever:rash,fever:fatigue
algestim fit log-marginal counts.csv
algestim fit logit trial.csv --formula 'cured ~ dose + age'
algestim fit low-rank-table ratings.csv --rank 2
algestim fit meta-analysis studies.csv --effects effect --errors se
algestim fit mixed-lm growth.csv --formula 'height ~ week + (week | plant)'
algestim fit multinomial genotypes.csv --parameters t --probabilities 't^2, 2*t*(1-t), (1-t)^2'
algestim fit nonlinear-regression enzyme.csv --formula 'rate ~ v*conc/(k + conc)' --parameters v,k
algestim fit periodic-gaussian ring.csv
algestim fit polychoric ratings.csv
algestim fit sem abilities.csv --model 'verbal =~ reading + spelling + grammar; maths =~ algebra + geometry + logic'
algestim fit student-regression scores.csv --formula 'reading ~ memory'
algestim fit sur scores.csv --equation 'reading ~ memory' --equation 'writing ~ speed'
algestim fit toeplitz scores.csv --columns reading,writing,memory
algestim fit variance-components labs.csv --value result --group lab

# Fits each {"model", "file"} of a JSON list with lavaan's defaults, and prints the results as JSON.
suppressMessages(library(lavaan))
arguments <- commandArgs(TRUE)
repeats <- as.integer(arguments[2])

fitted <- function(case) {
  data <- read.csv(case$file)
  seconds <- Inf
  for (run in seq_len(repeats)) {
    took <- system.time(fit <- suppressWarnings(sem(case$model, data)), gcFirst = FALSE)
    seconds <- min(seconds, took[["user.self"]] + took[["sys.self"]])
  }
  table <- parTable(fit)
  free <- table$free > 0
  result <- list(names = I(names(coef(fit))), seconds = seconds, converged = lavInspect(fit, "converged"))
  if (!result$converged) return(result)
  relations <- table$op %in% c("=~", "~", "~~")
  standardised <- suppressWarnings(lavaan:::lav_standardize_all(fit))
  c(result, list(
    admissible = suppressWarnings(lavInspect(fit, "post.check")),
    params = I(table$est[free]),
    bse = I(table$se[free]),
    standardized = as.list(setNames(standardised, paste0(table$lhs, table$op, table$rhs))[relations]),
    measures = as.list(fitMeasures(fit, c("logl", "chisq", "df", "cfi", "tli", "rmsea", "srmr", "aic")))
  ))
}

cases <- jsonlite::read_json(arguments[1])
attempt <- function(case) tryCatch(fitted(case), error = function(e) list(error = conditionMessage(e)))
invisible(capture.output(results <- lapply(cases, attempt)))  # lavaan prints some complaints
cat(jsonlite::toJSON(results, auto_unbox = TRUE, digits = NA, na = "null"))

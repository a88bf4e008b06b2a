# The fits. Each function takes plain vectors, and keeps nothing between calls.

for (package in c("lme4", "lmerTest", "lavaan", "splines")) {
  suppressPackageStartupMessages(library(package, character.only = TRUE))
}
# Compiling a function on its second call costs more than these short fits gain from it.
compiler::enableJIT(0)

# The value of `work`, or R's error as `failure`, with what R remarked on the way as `notes`.
noting <- function(work) {
  notes <- character()
  note <- function(condition) {
    notes <<- c(notes, trimws(gsub("\\s+", " ", conditionMessage(condition))))
    tryInvokeRestart("muffleWarning")
    tryInvokeRestart("muffleMessage")
  }
  value <- tryCatch(
    withCallingHandlers(work, warning = note, message = note),
    error = function(problem) list(failure = trimws(gsub("\\s+", " ", conditionMessage(problem))))
  )
  c(value, list(notes = as.list(unique(notes))))
}

# Text becomes a factor whose first level is the same in every locale.
as_frame <- function(columns) {
  list2DF(lapply(columns, function(column) {
    if (!is.character(column)) return(replace(column, is.nan(column), NA))
    levels <- setdiff(column, "")
    factor(column, levels[order(tolower(levels), levels, method = "radix")])
  }))
}

converged <- function(fit) {
  state <- fit@optinfo$conv
  state$opt == 0 && !any(grepl("failed to converge|unable to evaluate", state$lme4$messages))
}

fit_mixed <- function(columns, formula, reml) {
  data <- as_frame(columns)
  formula <- as.formula(formula, env = globalenv())
  attempt <- function(optimizer) noting({
    fit <- lmerTest::lmer(formula, data, REML = reml, control = lmerControl(optimizer))
    fixed <- coef(summary(fit))
    random <- as.data.frame(VarCorr(fit))
    list(
      converged = converged(fit),
      singular = isSingular(fit),
      fixed = data.frame(
        term = rownames(fixed), estimate = fixed[, "Estimate"], se = fixed[, "Std. Error"],
        df = fixed[, "df"], t = fixed[, "t value"], p = fixed[, "Pr(>|t|)"]
      ),
      random = setNames(
        random, c("group", "term1", "term2", "variance_or_covariance", "sd_or_correlation")
      ),
      fit = list(n_obs = nobs(fit), logLik = c(logLik(fit)), AIC = AIC(fit), BIC = BIC(fit)),
      n_groups = as.list(ngrps(fit)),
      dropped_terms = as.list(names(attr(getME(fit, "X"), "col.dropped"))),
      fitted = I(unname(fitted(fit))),
      residuals = I(unname(residuals(fit)))
    )
  })
  first <- attempt("nloptwrap")
  if (!is.null(first$failure) || (first$converged && !first$singular)) return(first)
  second <- attempt("bobyqa")
  gap <- abs(second$fit$logLik - first$fit$logLik)
  if (!first$converged) {
    # The default optimizer often stops just short of lme4's gradient check, at the right place.
    if (isTRUE(second$converged) && gap < 0.01) second else first
  } else if (isTRUE(gap > 1)) {
    # lme4 checks no gradient at a boundary, which is where a badly scaled fit gets stuck.
    first$notes <- list(sprintf("Two optimizers stop %.1f apart in log-likelihood.", gap))
    replace(first, "converged", FALSE)
  } else {
    first
  }
}

fit_structural <- function(columns, model, growth, estimator, missing) noting({
  method <- if (growth) "growth" else "sem"
  data <- as_frame(columns)
  fit <- eval(call(method, model, data = quote(data), estimator = estimator, missing = missing))
  if (!lavInspect(fit, "converged")) {
    list(converged = FALSE)
  } else {
    parameters <- as.data.frame(parameterEstimates(fit, standardized = TRUE))
    identified <- !anyNA(parameters$se) && fit@test[[1]]$df >= 0
    indices <- c("npar", "chisq", "df", "pvalue", "cfi", "tli", "rmsea", "srmr", "logl", "aic", "bic")
    if (estimator %in% c("MLR", "MLM")) {
      indices <- c(indices, "chisq.scaled", "pvalue.scaled", "cfi.robust", "rmsea.robust")
    }
    residuals <- cov2cor(lavInspect(fit, "sampstat")$cov) - cov2cor(lavInspect(fit, "implied")$cov)
    list(
      converged = TRUE,
      identified = identified,
      admissible = lavInspect(fit, "post.check"),
      parameters = parameters,
      fit = c(
        list(n_obs = lavInspect(fit, "ntotal")),
        if (identified) as.list(unclass(fitMeasures(fit, indices)))
      ),
      variables = as.list(rownames(residuals)),
      residuals = I(c(unclass(residuals)))
    )
  }
})

versions <- function() {
  packages <- c(R = "base", lme4 = "lme4", lmerTest = "lmerTest", lavaan = "lavaan")
  lapply(packages, function(package) unname(getNamespaceVersion(package)))
}

# The first fit loads each package's code from disk.
warm_up <- function() {
  fit_mixed(as.list(lme4::sleepstudy), "Reaction ~ Days + (Days | Subject)", TRUE)
  fit_structural(as.list(lavaan::Demo.growth), "f =~ t1 + t2 + t3 + t4", FALSE, "ML", "listwise")
  NULL
}

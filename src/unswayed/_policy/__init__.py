"""Cases from a policy: a decision table, and the labelled cases that follow from it."""

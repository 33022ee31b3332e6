objective: Round to cents
repo_ref: main @ 533228f
dirty_state: "1 file uncommitted: rates.js"
verifier: "true"
next_safe_step: Round the totals
